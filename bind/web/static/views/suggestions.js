// "What is here?" It runs by itself on a photo that has no question yet, which also has the photo encoded in time.

import { call } from "../io/server.js";
import { ask } from "../session/asking.js";
import { currentView, set, state } from "../session/state.js";
import { action, complain } from "../session/tasks.js";
import { keyOf } from "../workspace/names.js";
import { askedNames, HIDING, tuningOf } from "../workspace/question.js";
import { fileOf } from "../workspace/workspace.js";
import { $, button, fill, make } from "./dom.js";

let ideas = null; // { photoId, controller, wanted, text, words }

async function suggest(photo, wanted) {
  ideas?.controller.abort();
  const mine = {
    photoId: photo.id,
    controller: new AbortController(),
    wanted,
    text: "Seeing what is here…",
    words: null,
  };
  ideas = mine;
  const progress = ({ progress: text }) => {
    mine.text = text;
    set();
  };
  try {
    mine.words = await call(
      "suggest",
      { photo: fileOf(photo), tuning: tuningOf(state.workspace.taught) },
      { progress, signal: mine.controller.signal },
    );
  } catch (error) {
    mine.text = "";
    if (wanted) complain(error); // unasked, it leaves the telling to the preview or the search
  }
  set();
}

function chips(words) {
  const add = (more) =>
    action(() => ask([state.workspace.text.trim().replace(/[,;]$/, ""), ...more].filter(Boolean).join(", ")));
  return [
    make(
      "p",
      { class: "muted" },
      words.length
        ? "Type what to look for, or press one:"
        : "It sees nothing more that it has a word for. Type one, or drag a box around something.",
    ),
    ...words.map((word) => button(word, add([word]))),
    words.length > 1 && button("Find them all", add(words), { class: "link" }),
  ];
}

export function startSuggestions() {
  $("#suggest").onclick = () => {
    suggest(currentView().photo, true);
    set();
  };
  return () => {
    const photo = state.faults.has(state.photoId) ? null : currentView()?.photo;
    const asked = askedNames(state.workspace).map(keyOf);
    if (ideas && (ideas.photoId !== photo?.id || (asked.length && !ideas.wanted && !ideas.words))) {
      ideas.controller.abort();
      ideas = null;
    }
    if (photo && !asked.length && !ideas) suggest(photo, false);
    const shown = ideas && (ideas.wanted || !asked.length) ? ideas : null;
    const words = shown?.words?.filter((word) => !asked.includes(keyOf(word)));
    $("#more").hidden = !asked.length || !photo || HIDING.includes(state.workspace.saveAs);
    $("#suggest").hidden = Boolean(words);
    fill($("#suggestions"), [words, shown?.text], () =>
      words ? chips(words) : [shown?.text && make("p", { class: "muted waiting" }, shown.text)],
    );
  };
}
