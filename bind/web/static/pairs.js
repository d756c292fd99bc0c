// The Teach tab's table: the visitor's photos, their captions, and the words that will be taught from each.

import { $, make, refill } from "./dom.js";
import { Photo, action, call } from "./server.js";
import { change, state } from "./state.js";

export const pairs = { files: [], rows: [], leftOut: [] };
let adding = Promise.resolve();
let reading = Promise.resolve();

const isTable = ({ name }) => /\.(csv|tsv|tab|txt|jsonl?|ndjson)$/i.test(name);
const sameFile = (a, b) => a.name === b.name && (isTable(a) || (a.size === b.size && a.lastModified === b.lastModified));
export const usable = () => pairs.rows.filter((row) => !row.removed && !row.fault && row.words.trim());

/** Resolves once the table has caught up with what was added and typed. */
export const settled = () => adding.then(() => reading);

/** Files that cannot be paired are not added. A file of captions takes the place of an earlier one of its name,
 * whose captions stay wherever the new one has none. */
export function addFiles(more) {
  const work = adding.then(async () => {
    const kept = pairs.files.filter(({ file }) => !isTable(file) || !more.some((other) => sameFile(file, other)));
    const fresh = more.filter((file) => !kept.some((own) => sameFile(own.file, file)));
    const files = [...kept, ...fresh.map((file) => new Photo(file))];
    const again = new Set(more.map(({ name }) => name));
    const { lessonFiles } = state.limits;
    if (files.length > lessonFiles) throw new Error(`That makes ${files.length} files, and teaching takes ${lessonFiles}.`);
    const { photos, leftOut } = await call("pair", { files, known: pairs.rows.length }, "Pairing photos and captions…");
    const rows = photos.map(({ caption, ...photo }, index) => {
      const row = Object.assign(pairs.rows[index] ?? { index, words: "" }, photo);
      if (again.has(row.name)) row.removed = false;
      return Object.assign(row, row.typedCaption ? {} : { caption: caption || (row.caption ?? "") });
    });
    Object.assign(pairs, { files, rows, leftOut });
    drawRows();
    await readWords();
  });
  adding = work.catch(() => {});
  return work;
}

export function clearPairs() {
  adding = adding.then(() => (Object.assign(pairs, { files: [], rows: [], leftOut: [] }), drawRows()));
}

/** All captions are read together, so that one thing gets one name. Words that the visitor typed stay. */
function readWords() {
  const work = reading.then(async () => {
    const rows = pairs.rows.filter((row) => !row.removed);
    const words = await call("words", { captions: rows.map(({ caption }) => caption) }, "Reading the captions…");
    for (const [index, row] of rows.entries()) {
      if (!row.typedWords && !row.emptied) row.words = words[index].join(", ");
      if (row.input && row.input.value !== row.words) row.input.value = row.words;
    }
    summarise();
  });
  reading = work.catch(() => {});
  return work;
}

function drawRow(row) {
  const remove = make("button", { "aria-label": `Remove ${row.name}`, onclick: () => ((row.removed = true), drawRows()) }, "Remove");
  if (row.fault) return make("li", {}, make("span", { class: "fault" }, row.fault), remove);
  const caption = make("textarea", {
    rows: 1, dir: "auto", maxlength: 2000, placeholder: "Caption, such as: Rex on the sofa", "aria-label": `Caption of ${row.name}`,
    oninput: () => Object.assign(row, { caption: caption.value, typedCaption: true, emptied: false }),
    onchange: action(readWords),
  }, row.caption);
  row.input = make("input", {
    value: row.words, dir: "auto", maxlength: 2000, placeholder: "Words to teach", "aria-label": `Words of ${row.name}`,
    oninput: () => (Object.assign(row, { words: row.input.value, typedWords: Boolean(row.input.value.trim()), emptied: !row.input.value.trim() }), summarise()),
  });
  const picture = make("figure", {}, make("img", { src: row.thumbnail, alt: "" }), make("figcaption", { title: row.name }, row.name.split("/").at(-1)));
  return make("li", {}, picture, caption, row.input, remove);
}

function drawRows() {
  refill($("#pair-rows"), pairs.rows.filter((row) => !row.removed).map(drawRow));
  summarise();
}

function summarise() {
  const shown = pairs.rows.filter((row) => !row.removed);
  const ready = usable().length;
  const rest = shown.length - ready;
  $("#paired").textContent = `${ready} of ${shown.length} photos ${ready === 1 ? "has" : "have"} words to teach.` +
    (rest ? ` ${rest} will be left out: type a caption or words to use ${rest === 1 ? "it" : "them"}.` : "");
  $("#left-out").replaceChildren(...pairs.leftOut.map((text) => make("li", {}, text)));
  $("#pairs").hidden = $("#clear-pairs").hidden = !pairs.files.length;
  change();
}
