// The list of the visitor's taught words.

import { commit, offerUndo, state } from "../session/state.js";
import { action } from "../session/tasks.js";
import { loadTuning, saveTuning } from "../session/teaching.js";
import { quoted } from "../workspace/names.js";
import { removeWords, switchWord } from "../workspace/taught.js";
import { choose } from "./dialogs.js";
import { $, fill, iconButton, make, onFiles, update } from "./dom.js";

export async function settleClash(words) {
  const question = `It has been taught ${quoted(words)} before, in another way. Which should it keep?`;
  return (await choose(question, { earlier: "Keep the earlier", newer: "Use the new" })) === "newer";
}

function row({ word, on }) {
  const onchange = () => commit(`switch ${on ? "off" : "on"} “${word}”`, switchWord(state.workspace, word));
  const remove = () => {
    commit(`remove “${word}”`, removeWords(state.workspace, [word]));
    offerUndo(`Removed “${word}”.`);
  };
  const toggle = Object.assign(make("input", { type: "checkbox", onchange }), { checked: on });
  return make(
    "li",
    {},
    make("label", { class: "switch" }, toggle, make("bdi", {}, word)),
    iconButton("bin", `Remove the word ${word}`, remove),
  );
}

export function startWords() {
  $("#load-tuning").onclick = () => $("#tuning-files").click();
  $("#save-tuning").onclick = action(saveTuning);
  onFiles(
    $("#tuning-files"),
    action(async (files) => {
      for (const file of files) await loadTuning(file, settleClash);
    }),
  );
  return () => {
    const { taught } = state.workspace;
    update($("#no-words"), { hidden: taught.length > 0 });
    update($("#save-tuning"), { hidden: !taught.length });
    fill($("#taught"), taught, () => taught.map(row));
  };
}
