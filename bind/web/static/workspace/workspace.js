// All that a visitor has added, asked and corrected, as one value. Each change returns a new one.
//
// A file is `{ id, name }`: its bytes are kept apart. A photo is a file with `corrections`, and with `checked`: the keys
// of the classes whose boxes the visitor has vouched for, or null.

import { keyOf, newId } from "./names.js";
import { correctionOf } from "./objects.js";
import { askedNames } from "./question.js";

const NO_QUESTION = {
  text: "",
  reading: { targets: [], chips: [], aliases: [], of: { text: "", taught: [], names: [] } }, // what the server understood of the text
  examples: [], // { id, name, photo, box, rejected }
  hidden: [], // keys
  closer: false,
  threshold: null, // null for the model's own
  reworded: null, // { from, to }, after one word has taken another's place
};

export const EMPTY = {
  ...NO_QUESTION,
  photos: [],
  taught: [], // { word, file, on }
  captions: { files: [], rows: [], leftOut: [] },
  outlines: false,
  saveAs: "picture",
};

export const fileOf = ({ id, name }) => ({ id, name });
export const hasWork = ({ corrections, checked }) => corrections.length > 0 || checked !== null;
const isSpare = (photo) => photo.sample && !hasWork(photo);
const toggled = (values, value) =>
  values.includes(value) ? values.filter((each) => each !== value) : [...values, value];
const shown = (workspace, name) => workspace.hidden.filter((key) => key !== keyOf(name));

function withPhoto(workspace, id, change) {
  return {
    ...workspace,
    photos: workspace.photos.map((photo) => (photo.id === id ? { ...photo, ...change(photo) } : photo)),
  };
}

/** A sample that was only looked at makes way, with its words. A photo that is here already keeps its corrections. */
export function addPhotos(workspace, files) {
  const kept = workspace.photos.filter((photo) => !isSpare(photo));
  const known = new Set(kept.map(({ id }) => id));
  const added = files.filter(({ id }) => !known.has(id) && known.add(id));
  const sampleWords = workspace.photos.some((photo) => isSpare(photo) && photo.sample === workspace.text);
  return {
    ...workspace,
    ...(sampleWords && !kept.length && { text: NO_QUESTION.text, reading: NO_QUESTION.reading }),
    photos: [...kept, ...added.map((file) => ({ ...file, corrections: [], checked: null }))],
  };
}

/** A sample starts with its own words and nothing else. The visitor's photos stay. */
export function addSample(workspace, file, text, reading) {
  return { ...addPhotos(workspace, [{ ...file, sample: text }]), ...NO_QUESTION, text, reading, saveAs: EMPTY.saveAs };
}

export const removePhotos = (workspace, ids) => ({
  ...workspace,
  photos: workspace.photos.filter(({ id }) => !ids.includes(id)),
});

export function ask(workspace, text, reading) {
  if (text === workspace.text && JSON.stringify(reading) === JSON.stringify(workspace.reading)) return workspace;
  const [before, after] = [workspace, { ...workspace, reading }].map(askedNames);
  const lacking = (names, others) => names.filter((name) => !others.map(keyOf).includes(keyOf(name)));
  const [gone, added] = [lacking(before, after), lacking(after, before)];
  const narrowed = [...workspace.reading.targets, ...reading.targets].some(
    ({ name, plain }) => !plain && [...gone, ...added].includes(name),
  );
  return {
    ...workspace,
    text,
    reading,
    hidden: workspace.hidden.filter((key) => !added.map(keyOf).includes(key)),
    reworded: gone.length === 1 && added.length === 1 && !narrowed ? { from: gone[0], to: added[0] } : null,
  };
}

export function addExample(workspace, name, photo, box, rejected = false) {
  const example = { id: newId(), name, photo: fileOf(photo), box, rejected };
  return { ...workspace, examples: [...workspace.examples, example], hidden: shown(workspace, name) };
}

export const changeExample = (workspace, id, fields) => ({
  ...workspace,
  examples: workspace.examples.map((example) => (example.id === id ? { ...example, ...fields } : example)),
});

export const removeExample = (workspace, id) => ({
  ...workspace,
  examples: workspace.examples.filter((each) => each.id !== id),
});
export const toggleHidden = (workspace, name) => ({ ...workspace, hidden: toggled(workspace.hidden, keyOf(name)) });

/** Gives a shown box another `name` or `xyxy`, or its outline other `clicks`. */
export function correct(workspace, photoId, box, fields) {
  const correction = { ...correctionOf(box), ...fields, kept: false };
  if (fields.name !== undefined) correction.word = null;
  const next = withPhoto(workspace, photoId, ({ corrections }) => ({
    corrections: [...corrections.filter(({ id }) => id !== correction.id), correction],
  }));
  return { ...next, hidden: shown(workspace, correction.name) };
}

export function draw(workspace, photoId, name, xyxy) {
  const word = askedNames(workspace).map(keyOf).includes(keyOf(name)) ? keyOf(name) : null;
  return correct(
    workspace,
    photoId,
    { id: newId(), name, xyxy, confidence: null, was: null, word, corrected: true },
    {},
  );
}

/** A drawn box is simply gone, which uncovers any of the model's under it. */
export function deleteBox(workspace, photoId, box) {
  if (box.was !== null) return correct(workspace, photoId, box, { deleted: true });
  return withPhoto(workspace, photoId, ({ corrections }) => ({
    corrections: corrections.filter(({ id }) => id !== box.id),
  }));
}

export const restoreBox = (workspace, photoId, box) => correct(workspace, photoId, box, {});

/** The shown boxes become the visitor's own: no search or slider changes them, or adds one of their classes. */
export function check(workspace, photoId, boxes) {
  const names = [...askedNames(workspace), ...boxes.map(({ name }) => name)];
  const keys = names.map(keyOf).filter((key) => !workspace.hidden.includes(key));
  const vouched = boxes.map(correctionOf);
  return withPhoto(workspace, photoId, ({ corrections, checked }) => ({
    corrections: [...corrections.filter(({ id }) => !vouched.some((box) => box.id === id)), ...vouched],
    checked: [...new Set([...(checked ?? []), ...keys])],
  }));
}

export const uncheck = (workspace, photoId) =>
  withPhoto(workspace, photoId, ({ corrections }) => ({
    corrections: corrections.filter(({ kept }) => !kept),
    checked: null,
  }));

/** How many of the visitor's boxes bear a name. */
export const boxesCalled = (workspace, name) =>
  workspace.photos
    .flatMap(({ corrections }) => corrections)
    .filter((box) => !box.deleted && keyOf(box.name) === keyOf(name)).length;

/** Renames a class in all corrections and check marks. */
export function renameClass(workspace, from, to) {
  const rekeyed = (key) => (key === keyOf(from) ? keyOf(to) : key);
  const renamed = (box) => ({ ...box, name: keyOf(box.name) === keyOf(from) ? to : box.name, word: rekeyed(box.word) });
  const photos = workspace.photos.map((photo) =>
    hasWork(photo)
      ? { ...photo, corrections: photo.corrections.map(renamed), checked: photo.checked?.map(rekeyed) ?? null }
      : photo,
  );
  return { ...workspace, photos, reworded: null };
}
