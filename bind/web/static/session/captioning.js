// Photos with captions, on their way to a lesson.

import { about, call } from "../io/server.js";
import { write } from "../io/storage.js";
import { editRow, paired, shownRows, withFiles, withWords } from "../workspace/captions.js";
import { counted } from "../workspace/names.js";
import { takeFile } from "./adding.js";
import { amend, commit, state } from "./state.js";
import { task } from "./tasks.js";

let last = Promise.resolve();

/** One after another, since each builds on the last. */
function inOrder(work) {
  const done = last.then(work);
  last = done.catch(() => {});
  return done;
}

/** Resolves once the rows have caught up with what was added and typed. */
export const caughtUp = () => last;

/** All captions are read together, so that one thing gets one name. */
async function wordsOf(workspace, options) {
  const captions = shownRows(workspace).map(({ caption }) => caption);
  const words = await call("words", { captions }, options);
  return new Map(captions.map((caption, index) => [caption, words[index]]));
}

export const readCaptions = () =>
  inOrder(async () => {
    const words = await wordsOf(state.workspace);
    amend(withWords(state.workspace, words));
  });

/** Files that cannot be paired are not added. */
export function addCaptionFiles(blobs) {
  const pair = async (options) => {
    const added = blobs.map(takeFile);
    const { captions } = state.workspace;
    const files = withFiles(captions.files, added);
    const { lessonFiles } = about.limits;
    if (files.length > lessonFiles)
      throw new Error(`That makes ${files.length} files, and teaching takes ${lessonFiles}.`);
    const pairing = await call("pair", { files, known: captions.rows.map(({ key }) => key) }, options);
    write(new Map(pairing.photos.filter(({ url }) => url).map(({ key, url }) => [`thumbnail/${key}`, url])));
    const words = await wordsOf(paired(state.workspace, files, pairing, added), options);
    commit(
      `add ${counted(added.length, "file")} to teach`,
      withWords(paired(state.workspace, files, pairing, added), words),
    );
  };
  return inOrder(() => task("Pairing photos and captions…", pair));
}

export const changeRow = (label, key, fields, run) => commit(label, editRow(state.workspace, key, fields), { run });
