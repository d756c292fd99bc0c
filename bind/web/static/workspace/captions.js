// Teaching by captions: the visitor's files, and a row for each photo in them.
//
// A row is `{ key, name, caption, words }`, where the key stands for its name and its bytes. It may have a `fault`, be
// `removed`, have a `typedCaption` or `typedWords`, and `pins`: the unit box that a word means, by word.

const isPhoto = ({ name }) => !/\.(csv|tsv|tab|txt|jsonl?|ndjson|zip)$/i.test(name);
const withRows = (workspace, rows) => ({ ...workspace, captions: { ...workspace.captions, rows } });

export const shownRows = ({ captions }) => captions.rows.filter(({ removed }) => !removed);
export const usableRows = (workspace) => shownRows(workspace).filter(({ fault, words }) => !fault && words.trim());

/** A zip or a file of captions takes the place of an earlier one of its name. Two photos may share one. */
export function withFiles(files, added) {
  const replaces = (file) => (other) => other.id === file.id || (other.name === file.name && !isPhoto(file));
  return [...files.filter((file) => !added.some(replaces(file))), ...added];
}

/** Takes the server's pairing of `files`. What the visitor typed stays, and so does a caption that has no successor. */
export function paired(workspace, files, { photos, leftOut }, added) {
  const earlier = new Map(workspace.captions.rows.map((row) => [row.key, row]));
  const again = new Set(added.map(({ name }) => name));
  const rows = photos.map(({ key, name, caption, fault }) => {
    const row = { caption: "", words: "", fault, ...earlier.get(key), key, name };
    return {
      ...row,
      caption: row.typedCaption ? row.caption : caption || row.caption,
      removed: row.removed && !again.has(name),
    };
  });
  return { ...workspace, captions: { files, rows, leftOut } };
}

export const editRow = (workspace, key, fields) =>
  withRows(
    workspace,
    workspace.captions.rows.map((row) => (row.key === key ? { ...row, ...fields } : row)),
  );

/** `words` maps a caption to the words that the server took from it. Words that the visitor typed stay. */
export function withWords(workspace, words) {
  const read = (row) =>
    row.typedWords || !words.has(row.caption) ? row : { ...row, words: words.get(row.caption).join(", ") };
  return withRows(workspace, workspace.captions.rows.map(read));
}

/** Two of a photo's `matches`, each `{ word, xyxy }`, trade boxes. Later lessons keep them there. */
export function swapMatches(workspace, key, [first, second]) {
  const { pins } = workspace.captions.rows.find((row) => row.key === key);
  return editRow(workspace, key, { pins: { ...pins, [first.word]: second.xyxy, [second.word]: first.xyxy } });
}
