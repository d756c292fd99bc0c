// What is asked of every photo: typed words, examples and taught words.

import { distinct, keyOf } from "./names.js";

/** Computes once for each value of its one argument. */
export function memoised(compute) {
  const known = new WeakMap();
  return (value) => {
    if (!known.has(value)) known.set(value, compute(value));
    return known.get(value);
  };
}

export const HIDING = ["blur", "pixelate", "cover"];
export const CUTTING = ["cutouts", "foreground"];

/** An example called "dog" goes with the typed "dogs". */
export const classOf = ({ reading }, { name }) => reading.aliases.find(([alias]) => alias === name)?.[1] ?? name;

export const askedNames = memoised((workspace) => {
  const shown = workspace.examples.filter(({ rejected }) => !rejected).map((example) => classOf(workspace, example));
  return distinct([...workspace.reading.targets.map(({ name }) => name), ...shown]);
});

/** What the server needs to read a text: taught words and examples' names stay whole. */
export const readingFor = ({ taught, examples }, text) => ({
  text,
  taught: taught.filter(({ on }) => on).map(({ word }) => word),
  names: [...new Set(examples.filter(({ rejected }) => !rejected).map(({ name }) => name))],
});

/** The taught words that are switched on, by the file that holds them. */
export function tuningOf(taught) {
  const files = new Map();
  for (const { word, file } of taught.filter(({ on }) => on)) {
    if (!files.has(file.id)) files.set(file.id, { file, words: [] });
    files.get(file.id).words.push(word);
  }
  return [...files.values()];
}

/** A rejection waits while its word is not asked. */
export function examplesInUse(workspace) {
  const asked = new Set(askedNames(workspace).map(keyOf));
  return workspace.examples.filter((example) => asked.has(keyOf(classOf(workspace, example))));
}

/** All that an answer depends on, as the server takes it. */
export const questionOf = memoised((workspace) => {
  return {
    text: workspace.text,
    examples: examplesInUse(workspace).map(({ name, photo, box, rejected }) => ({ name, photo, box, rejected })),
    tuning: tuningOf(workspace.taught),
    closer: workspace.closer,
    hiding: HIDING.includes(workspace.saveAs),
  };
});

/** A result keeps this, and is stale once the workspace's is another. */
export const searchOf = memoised((workspace) => JSON.stringify(questionOf(workspace)));
