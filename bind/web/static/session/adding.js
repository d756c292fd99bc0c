// Photos and samples on their way into the workspace.

import { idOf, keepFile } from "../io/files.js";
import { about, asset } from "../io/server.js";
import { counted } from "../workspace/names.js";
import * as change from "../workspace/workspace.js";
import { read } from "./asking.js";
import { resumeSearching } from "./searching.js";
import { commit, offerUndo, set, state } from "./state.js";

const NAMED = 3; // files in a notice

const isPicture = ({ name, type }) =>
  type.startsWith("image/") || /\.(heic|heif|avif|jfif|tiff?|jpe?g|png|webp)$|^[^.]*$/i.test(name);
export const someOf = (names) =>
  names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "");

/** A file that could not be read gets another chance. */
export function takeFile(blob) {
  const file = keepFile(blob);
  if (state.faults.delete(file.id)) resumeSearching();
  return file;
}

export function addPhotos(blobs) {
  const others = blobs.filter((blob) => !isPicture(blob)).map(({ name }) => name);
  const leftOut = `Left out, since ${others.length === 1 ? "it is not a photo" : "they are not photos"}: ${someOf(others)}. Captions go under Teach.`;
  if (others.length === blobs.length) throw new Error(leftOut);
  const pictures = blobs.filter(isPicture);
  const { photos: most } = about.limits;
  const total = change.addPhotos(
    state.workspace,
    pictures.map((blob) => ({ id: idOf(blob) })),
  ).photos.length;
  if (total > most) throw new Error(`That makes ${total} photos, and the page takes ${most} at a time.`);
  const files = pictures.map(takeFile);
  commit(`add ${counted(files.length, "photo")}`, change.addPhotos(state.workspace, files), {
    tab: "find",
    photoId: files[0].id,
    filter: null,
  });
  if (others.length) set({ notice: { text: leftOut } });
}

export async function addSample(name, text) {
  const [blob, reading] = await Promise.all([asset(name), read({ ...state.workspace, examples: [] }, text)]);
  const file = takeFile(blob);
  const { examples, photos } = state.workspace;
  commit(`open the example ${name}`, change.addSample(state.workspace, file, text, reading), {
    photoId: file.id,
    filter: null,
  });
  if (examples.length || photos.some(({ sample }) => !sample))
    offerUndo("The example starts with its own words. Your photos are still here.");
}
