// Opens a photo and searches it.

import { $, make } from "./dom.js";
import { action, call } from "./server.js";
import { change, classesOf, keepColours, keyOf, state } from "./state.js";

let latest = 0; // an answer to an older request is dropped
let opening = null;

export const hasQuestion = () => Boolean($("#words").value.trim()) || state.examples.some((example) => !example.rejected);

const tuning = () => (state.tuning?.on ? state.tuning.upload : null);

export const question = () => ({
  tuning: tuning(),
  text: $("#words").value,
  closer: state.closer,
  examples: state.examples.map(({ name, photo, box, rejected }) => ({ name, photo, box, rejected })),
});

export async function open(photo) {
  opening = photo;
  await photo.open();
  if (opening !== photo) return;
  $("#suggestions").replaceChildren();
  change({ photo, selected: null });
  if (hasQuestion()) await search();
  else await call("encode", { photo, closer: state.closer });
}

export async function search() {
  const { photo } = state;
  const mine = ++latest;
  if (!photo) throw new Error("Add a photo first.");
  const asked = question();
  const answer = await call("search", { photo, ...asked }, "Searching…");
  await state.ready;
  if (mine !== latest) return;
  Object.assign(photo, { answer, asked });
  keepColours([...classesOf([photo]).map(({ key }) => key), ...state.examples.map(({ name }) => keyOf(name))]);
  change();
}

/** After the examples or "Look closer" changed: the boxes follow, and go if nothing is asked any more. */
export async function refresh() {
  change();
  if (!state.photo || $("#find").hidden) return;
  if (hasQuestion()) return search();
  latest += 1;
  state.photo.answer = null;
  change();
}

export async function suggest() {
  const { photo } = state;
  if (!photo) throw new Error("Add a photo first.");
  const words = await call("suggest", { photo, closer: state.closer, tuning: tuning() }, "Seeing what is here…");
  if (photo !== state.photo) return;
  const add = (more) =>
    action(() => {
      const typed = $("#words").value.trim().replace(/[,;]$/, "");
      const known = typed.split(/[,;\n]/).map(keyOf);
      $("#words").value = [typed, ...more.filter((word) => !known.includes(keyOf(word)))].filter(Boolean).join(", ");
      return search();
    });
  const buttons = words.map((word) => make("button", { onclick: add([word]) }, word));
  $("#suggestions").replaceChildren(
    make("span", { class: "muted" }, words.length ? "It sees" : "It sees nothing that it has a word for. Try “Look closer”, or drag a box around something."),
    ...buttons,
    ...(words.length > 1 ? [make("button", { class: "primary", onclick: add(words) }, "Find them all")] : []),
  );
}
