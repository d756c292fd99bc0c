// The visitor's taught words. They add up: each stays with the file that it came in.

import { keyOf } from "./names.js";

const among =
  (words) =>
  ({ word }) =>
    words.map(keyOf).includes(keyOf(word));

/** Those of the words that are taught already. */
export const clashes = ({ taught }, words) => taught.filter(among(words)).map(({ word }) => word);

export function addWords(workspace, file, words) {
  if (!words.length) return workspace;
  return {
    ...workspace,
    taught: [...removeWords(workspace, words).taught, ...words.map((word) => ({ word, file, on: true }))],
  };
}

export const removeWords = (workspace, words) => ({
  ...workspace,
  taught: workspace.taught.filter((entry) => !among(words)(entry)),
});

export const switchWord = (workspace, word) => ({
  ...workspace,
  taught: workspace.taught.map((entry) => (entry.word === word ? { ...entry, on: !entry.on } : entry)),
});
