// The server's answers. Each knows the `search` that made it, and a photo keeps its last few, so that Undo is instant.

const KEPT = 3;

/** A photo's results, newest first, with one more. */
export const withResult = (results, result) =>
  [result, ...results.filter(({ search }) => search !== result.search)].slice(0, KEPT);

/** The answer to this search, or else the last one. */
export const resultFor = (results, search) => results.find((result) => result.search === search) ?? results[0] ?? null;
