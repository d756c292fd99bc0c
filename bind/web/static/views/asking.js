// The field for words, what was understood of them, and whatever else applies to every photo.

import { ask } from "../session/asking.js";
import { commit, set, state } from "../session/state.js";
import { action } from "../session/tasks.js";
import { keyOf } from "../workspace/names.js";
import { askedNames } from "../workspace/question.js";
import { switchWord } from "../workspace/taught.js";
import { toggleHidden } from "../workspace/workspace.js";
import { colourOf } from "./colours.js";
import { $, button, fill, iconButton, make } from "./dom.js";

const WORDS_LISTED = 6;
const askFor = action(ask);

/** Each change to a chip is a whole new request, which the server wrote. */
function part({ label, around, choices, removed, meaning, kind }) {
  if (around) {
    const onchange = ({ target }) => askFor(target.value.trim() ? around.join(target.value.trim()) : removed);
    const input = make("input", {
      value: label,
      size: label.length,
      dir: "auto",
      "aria-label": kind === "thing" ? "The thing" : "The second thing",
      onchange,
    });
    return [input, meaning && make("span", { class: "muted" }, `(${meaning})`)];
  }
  const options = [
    { label, request: state.workspace.text },
    ...choices,
    { label: "(leave this out)", request: removed },
  ];
  const onchange = ({ target }) => askFor(options[target.selectedIndex].request);
  return [
    make(
      "select",
      { "aria-label": `The ${kind}`, onchange },
      ...options.map((option) => make("option", {}, option.label)),
    ),
  ];
}

function understood({ targets, chips }) {
  return targets.map(({ name }, index) => {
    const parts = chips.filter(({ target }) => target === index);
    const { removed } = parts.find(({ kind }) => kind === "thing");
    return make(
      "li",
      { "--colour": colourOf(name) },
      ...parts.flatMap(part),
      iconButton("close", `Stop looking for ${name}`, () => askFor(removed)),
    );
  });
}

function switches({ closer, hidden, taught }) {
  const chip = (text, label, change) =>
    make(
      "li",
      {},
      text,
      iconButton("close", label, () => commit(label.toLowerCase(), change(state.workspace))),
    );
  const on = taught.filter((entry) => entry.on).map(({ word }) => word);
  const asked = askedNames(state.workspace).map(keyOf);
  const used = on.filter((word) => asked.includes(keyOf(word)));
  const others = on.filter((word) => !used.includes(word));
  const add = (word) => () => askFor([state.workspace.text.trim(), word].filter(Boolean).join(", "));
  const offers = others
    .slice(0, WORDS_LISTED)
    .map((word) => button(word, add(word), { class: "link", title: `Look for “${word}”` }));
  const more = others.length > WORDS_LISTED && button("more…", () => set({ tab: "teach" }), { class: "link" });
  return [
    closer &&
      chip("Looking closer everywhere", "Stop looking closer everywhere", (workspace) => ({
        ...workspace,
        closer: false,
      })),
    ...hidden.map((key) => chip(`Hidden: ${key}`, `Show ${key}`, (workspace) => toggleHidden(workspace, key))),
    ...used.map((word) =>
      chip(`“${word}” as you taught it`, `Switch off ${word}`, (workspace) => switchWord(workspace, word)),
    ),
    ...taught
      .filter((entry) => !entry.on && asked.includes(keyOf(entry.word)))
      .map(({ word }) =>
        make(
          "li",
          { class: "offers" },
          `Your “${word}” is switched off.`,
          button("Switch on", () => commit(`switch on “${word}”`, switchWord(state.workspace, word)), {
            class: "link",
          }),
        ),
      ),
    others.length > 0 && make("li", { class: "offers" }, "Your words:", ...offers, more),
  ];
}

export function startAsking() {
  const field = $("#words");
  let shown = "";
  $("#ask").onsubmit = (event) => {
    event.preventDefault();
    askFor(field.value);
  };
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (matchMedia("(pointer: coarse)").matches) field.blur(); // the keyboard would cover the answer
    $("#ask").requestSubmit();
  };
  // Words that were typed before the photo came are meant for it.
  let photos = state.workspace.photos.length;

  return () => {
    const { workspace } = state;
    const typed = field.value !== shown;
    if (workspace.text !== shown && (!typed || field.value === "" || !field.matches(":focus")))
      field.value = workspace.text;
    else if (typed && workspace.photos.length > photos && field.value !== workspace.text) askFor(field.value);
    [shown, photos] = [workspace.text, workspace.photos.length];
    const colours = askedNames(workspace).map(colourOf);
    fill($("#understood"), [workspace.reading, colours], () =>
      workspace.reading.chips.length ? understood(workspace.reading) : [],
    );
    fill($("#switches"), [workspace.closer, workspace.hidden, workspace.taught, askedNames(workspace)], () =>
      switches(workspace),
    );
  };
}
