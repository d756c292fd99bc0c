// What the visitor has asked and changed, and the boxes that follow from it.

export const state = {
  photo: null, // the one on the stage; its `answer` is the server's last, and its `edits` are the visitor's
  examples: [], // { name, photo, box, rejected, thumbnail }
  closer: false,
  tuning: null, // { upload, words, on, saved }
  threshold: 0.5,
  hidden: new Set(), // keys of queries
  selected: null, // the id of a box
  colours: ["#1d5fd6"],
  sameBox: 1,
  limits: {},
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export function change(fields = {}) {
  Object.assign(state, fields);
  for (const listener of listeners) listener();
}

/** Names that share a key are one query, as on the server. */
export const keyOf = (name) => name.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");

const slots = new Map();
/** A query keeps its colour for as long as it stays in the search. */
export function colourOf(key) {
  if (!slots.has(key)) {
    const taken = new Set(slots.values());
    let slot = 0;
    while (taken.has(slot)) slot += 1;
    slots.set(key, slot);
  }
  return state.colours[slots.get(key) % state.colours.length];
}
export function keepColours(keys) {
  for (const key of slots.keys()) if (!keys.includes(key)) slots.delete(key);
  keys.forEach(colourOf);
}

export function overlap(a, b) {
  const area = ([left, top, right, bottom]) => Math.max(0, right - left) * Math.max(0, bottom - top);
  const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return shared / (area(a) + area(b) - shared);
}

/** Records a change to a box: `{ deleted }`, `{ name }` or `{ xyxy }`. */
export function edit(box, fields) {
  state.photo.edits.push({ ...box, ...fields, key: keyOf(fields.name ?? box.name), was: box.was ?? box });
  change();
}

/** The boxes that pass, best first. One that the visitor has touched stays as it was left, whatever is asked next. */
export function boxesOf(photo) {
  const edited = [...new Map(photo.edits.map((box) => [box.id, box])).values()];
  const replaced = (box) =>
    edited.some((own) => [own, own.was].some((form) => form.key === box.key && overlap(form.xyxy, box.xyxy) > 0.7));
  const found = (photo.answer?.findings ?? []).flatMap((finding) => modelBoxes(finding));
  return [...found.filter((box) => box.confidence >= state.threshold && !replaced(box)), ...edited.filter((box) => !box.deleted)]
    .sort((a, b) => b.confidence - a.confidence);
}

export const modelBoxes = ({ name, key, boxes }) =>
  boxes.map((box) => ({ ...box, name, key, id: `${key} ${box.window} ${box.patch} ${box.xyxy}` }));

/** Every name that was asked or given to a box, as `{ key, name }`. */
export function classesOf(photos) {
  const named = photos.flatMap((photo) => [...(photo.answer?.findings ?? []), ...boxesOf(photo)]);
  const names = new Map();
  for (const { key, name } of named) if (!names.has(key)) names.set(key, name);
  return [...names].map(([key, name]) => ({ key, name }));
}

/** The request for a file of what the visitor sees. */
export function downloadOf(kind, photos, hidden = new Set()) {
  const classes = classesOf(photos).filter(({ key }) => !hidden.has(key));
  const label = (box) => classes.findIndex(({ key }) => key === box.key);
  return {
    kind,
    classes: classes.map(({ key, name }) => ({ name, colour: colourOf(key) })),
    photos: photos.map((photo) => ({
      photo,
      size: photo.size ?? photo.answer.size,
      boxes: boxesOf(photo).filter((box) => label(box) >= 0).map((box) => ({ label: label(box), confidence: box.confidence, xyxy: box.xyxy })),
    })),
  };
}
