// The visitor's taught words. Their file stays in this browser, and goes along with each search.

import { $, make, onFiles } from "./dom.js";
import { hasQuestion, search } from "./search.js";
import { Photo, action, call, save } from "./server.js";
import { change, onChange, state } from "./state.js";

async function changeTuning(tuning) {
  change({ tuning });
  if (state.photo && hasQuestion()) await search();
}

export const useTuning = (file, words, saved = false) => changeTuning({ upload: new Photo(file), words, saved, on: true });

export async function loadTuning(file) {
  await useTuning(file, await call("tuning", { tuning: new Photo(file) }, "Reading the tuning…"), true);
}

let drawn;
function draw() {
  const { tuning } = state;
  if (tuning === drawn) return;
  drawn = tuning;
  $("#tuning").hidden = !tuning;
  if (!tuning) return;
  $("#tuning-state").textContent = tuning.on ? "It knows your words:" : "Your words are switched off:";
  $("#tuning-words").replaceChildren(make("bdi", {}, tuning.words.join(", ") || "none"));
  $("#tuning-switch").textContent = tuning.on ? "Switch off" : "Switch on";
}

export function startTuning() {
  $("#tuning-switch").onclick = action(() => changeTuning({ ...state.tuning, on: !state.tuning.on }));
  $("#tuning-save").onclick = () => {
    save(state.tuning.upload.file, state.tuning.upload.name);
    state.tuning.saved = true;
  };
  $("#load-tuning").onclick = () => $("#tuning-file").click();
  onFiles($("#tuning-file"), action(([file]) => loadTuning(file)));
  onChange(draw);
}
