// Photos with their boxes, as the server takes them for a download or a lesson.

import { keyOf } from "./names.js";
import { classesOf } from "./review.js";
import { fileOf } from "./workspace.js";

function sampleOf({ photo, boxes, known }, classes, deleted = []) {
  const keys = classes.map(keyOf);
  const described = ({ key, xyxy, confidence, also, clicks }) => ({
    label: keys.indexOf(key),
    xyxy,
    confidence,
    also,
    clicks,
  });
  const listed = (some) => some.filter(({ key }) => keys.includes(key)).map(described);
  return {
    photo: fileOf(photo),
    boxes: listed(boxes),
    deleted: listed(deleted),
    checked: keys.flatMap((key, label) => (known.has(key) ? [label] : [])),
  };
}

/** What is shown. A photo that has no answer is named among the `skipped`, so that it cannot pass for an empty one. */
export function downloadOf(workspace, views, faults) {
  const lacks = ({ photo, pending }) => faults.get(photo.id) ?? (pending ? `${photo.name} was not searched.` : null);
  const ready = views.filter((view) => !lacks(view));
  const classes = classesOf(workspace, ready);
  return { classes, photos: ready.map((view) => sampleOf(view, classes)), skipped: views.map(lacks).filter(Boolean) };
}

/** The checked photos. Whatever has no box in them, a deleted box included, is a negative. */
export function lessonOf(workspace, views, faults) {
  const checked = views.filter((view) => view.checked && !faults.has(view.photo.id));
  const classes = classesOf(workspace, checked);
  const vouched = (view) => ({ ...view, known: new Set(view.photo.checked) });
  return { classes, photos: checked.map((view) => sampleOf(vouched(view), classes, view.deleted)) };
}
