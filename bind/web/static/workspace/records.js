// The workspace as records in the browser's storage: one a photo, so that an edit writes little.

import { EMPTY } from "./workspace.js";

export const FORMAT = 1;

/** The records that differ between two workspaces, as Map of key to value, or to undefined for one that goes. */
export function changedRecords(before, after) {
  const changes = new Map();
  if (before === after) return changes;
  const { photos, captions, ...rest } = after;
  changes.set("workspace", { ...rest, format: FORMAT, photos: photos.map(({ id }) => id) });
  if (captions !== before.captions) changes.set("captions", captions);
  const [earlier, ids] = [new Set(before.photos), new Set(photos.map(({ id }) => id))];
  for (const photo of photos) if (!earlier.has(photo)) changes.set(`photo/${photo.id}`, photo);
  for (const { id } of earlier) if (!ids.has(id)) changes.set(`photo/${id}`, undefined);
  return changes;
}

/** Null if a later release wrote them. */
export function workspaceFrom(records) {
  if (!records.has("workspace")) return EMPTY;
  const { format, photos, ...rest } = records.get("workspace");
  if (format !== FORMAT) return null;
  return {
    ...EMPTY,
    ...rest,
    captions: records.get("captions") ?? EMPTY.captions,
    photos: photos.map((id) => records.get(`photo/${id}`)),
  };
}

/** The ids of all that the workspace still needs. */
export function idsInUse({ photos, examples, taught, captions }) {
  const files = [
    ...photos,
    ...examples.map(({ photo }) => photo),
    ...taught.map(({ file }) => file),
    ...captions.files,
  ];
  return new Set([...files.map(({ id }) => id), ...captions.rows.map(({ key }) => key)]);
}
