// What the page shows of each photo, and in which order.

import { iou } from "./geometry.js";
import { counted, distinct, keyOf } from "./names.js";
import { isShown, objectsOf } from "./objects.js";
import { askedNames, memoised, searchOf } from "./question.js";
import { resultFor } from "./results.js";

const REJECTED = 0.7; // IoU with a "Not this" box
const lastViews = new WeakMap();

/** What decides a photo's view, besides the photo and its results. */
const settingsOf = memoised((workspace) =>
  JSON.stringify([searchOf(workspace), askedNames(workspace), workspace.hidden, workspace.threshold]),
);

/**
 * A photo's `boxes`, with their `counts` by key, and how far they can be trusted:
 * `answered` if they come from the current search, `pending` until that has settled, `checked` if the visitor has
 * vouched for all that is asked, and `known`, the keys of the classes for which no box means none.
 */
export function viewOf(workspace, photo, results) {
  const settings = settingsOf(workspace);
  const last = lastViews.get(photo);
  if (last?.settings === settings && last.results === results) return last.view;
  const view = compute(workspace, photo, results);
  lastViews.set(photo, { settings, results, view });
  return view;
}

function compute(workspace, photo, results) {
  const asked = askedNames(workspace).map(keyOf);
  const result = asked.length ? resultFor(results, searchOf(workspace)) : null;
  const threshold = workspace.threshold ?? result?.threshold ?? null;
  const answered = result?.search === searchOf(workspace);
  const settled = answered && result.settled;
  const checked =
    photo.checked !== null && asked.every((key) => photo.checked.includes(key) || workspace.hidden.includes(key));
  const objects = objectsOf(photo, result, threshold, asked);
  const rejections = workspace.examples.filter((example) => example.rejected && example.photo.id === photo.id);
  const isRejected = (box) =>
    rejections.some((example) => keyOf(example.name) === box.key && iou(example.box, box.xyxy) > REJECTED);
  const all = objects.boxes.filter(
    (box) => box.corrected || (!isRejected(box) && (!checked || asked.includes(box.key))),
  );
  const counts = new Map();
  for (const { key } of all) counts.set(key, (counts.get(key) ?? 0) + 1);
  const boxes = all.filter(({ key }) => !workspace.hidden.includes(key));
  const margins = [...boxes, ...objects.doubtful]
    .filter((box) => !box.corrected)
    .map((box) => Math.abs(box.upTo - threshold));
  return {
    ...objects,
    photo,
    result,
    threshold,
    boxes,
    counts,
    nearest: objects.doubtful.find(({ key }) => !counts.has(key)) ?? null, // the best miss of a name that has no box
    names: distinct([...askedNames(workspace), ...all.map(({ name }) => name)]),
    answered,
    settled,
    checked,
    pending: asked.length > 0 && !settled && !checked,
    known: new Set([...(photo.checked ?? []), ...(settled ? asked : [])]),
    margin: checked ? 2 : settled ? Math.min(1, ...margins) : 1.5, // how far its closest call lies from the threshold
  };
}

/** The answer in words. The server's is given only while the visitor's boxes come to the same counts. */
export function sentenceOf({ result, threshold, counts, answered, checked }) {
  if (!answered && !checked) return "";
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  const found = answered ? result.objects.filter((box) => isShown(box, threshold)) : [];
  const agrees =
    found.length === total &&
    [...counts].every(([key, count]) => found.filter(({ name }) => keyOf(name) === key).length === count);
  if (answered && agrees) return result.sentences.findLast(([from]) => from <= Math.round(100 * threshold))[1];
  return `${counted(total, "box", "boxes")}, ${checked ? "checked by you" : "with your corrections"}.`;
}

/** The classes of some views that are not hidden: those asked, then those that the visitor gave. */
export function classesOf(workspace, views) {
  const names = distinct([
    ...askedNames(workspace),
    ...views.filter(({ pending }) => !pending).flatMap(({ names }) => names),
  ]);
  return names.filter((name) => !workspace.hidden.includes(keyOf(name)));
}

/** A class's count in a photo, or null where nobody has looked for it. */
export function countOf(view, name) {
  const count = view.counts.get(keyOf(name)) ?? 0;
  return view.known.has(keyOf(name)) || (count && !view.pending) ? count : null;
}

/** `filter` is null, or `{ kind }`: "unchecked", or "with" any or "without" all of some `names`. */
export function passes(view, filter) {
  if (!filter) return true;
  if (filter.kind === "unchecked") return !view.checked;
  const counts = filter.names.map((name) => countOf(view, name));
  return filter.kind === "with" ? counts.some((count) => count > 0) : counts.every((count) => count === 0);
}

/** The photos' ids, with the closest calls first. */
export const leastSureFirst = (views) => views.toSorted((a, b) => a.margin - b.margin).map(({ photo }) => photo.id);

/** In the order of some ids. Photos that were added since come last. */
export function arranged(views, order) {
  if (!order) return views;
  const places = new Map(order.map((id, place) => [id, place]));
  return views.toSorted((a, b) => (places.get(a.photo.id) ?? order.length) - (places.get(b.photo.id) ?? order.length));
}

/** The box that was selected. A settling answer gives it another id, and moves it a little. */
export function findAgain(boxes, selected) {
  if (!selected) return null;
  const fit = (box) => (box.id === selected.id ? 2 : box.key === selected.key ? iou(box.xyxy, selected.xyxy) : 0);
  return boxes.filter((box) => fit(box) > 0.6).sort((a, b) => fit(b) - fit(a))[0] ?? null;
}

/** The photo to search next: the one in view, then those after it. A checked one waits until it is looked at. */
export function nextToSearch(workspace, views, currentId) {
  if (!askedNames(workspace).length) return null;
  const at = views.findIndex(({ photo }) => photo.id === currentId);
  if (at >= 0 && !views[at].settled) return views[at].photo;
  return [...views.slice(at + 1), ...views].find(({ pending }) => pending)?.photo ?? null;
}
