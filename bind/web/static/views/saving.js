// "Save as", and the switch for outlines.

import { Fault } from "../io/files.js";
import { download } from "../io/server.js";
import { arrange } from "../session/editing.js";
import { wantsOutlines } from "../session/finishing.js";
import { resumeSearching, searched } from "../session/searching.js";
import { allViews, commit, currentView, noteFault, set, state } from "../session/state.js";
import { action, task } from "../session/tasks.js";
import { counted } from "../workspace/names.js";
import { CUTTING, HIDING } from "../workspace/question.js";
import { classesOf, passes } from "../workspace/review.js";
import { downloadOf } from "../workspace/samples.js";
import { colourOf } from "./colours.js";
import { choose } from "./dialogs.js";
import { $, update } from "./dom.js";

/** Those that wait for their search may yet pass the filter, so they are listed as left out. */
const filtered = () =>
  allViews().filter((view) => passes(view, state.filter) || view.pending || state.faults.has(view.photo.id));
const waiting = (views) => views.filter(({ pending, photo }) => pending && !state.faults.has(photo.id));

function saveAs(kind) {
  const { workspace } = state;

  commit("choose how to save", { ...workspace, saveAs: kind }, { run: "save as" });
  const names = classesOf(workspace, allViews());
  if (kind === "originals" && !state.filter && names.length && workspace.photos.length > 1)
    arrange({ filter: { kind: "with", names } }, true);
}

/** -> whether to wait for the photos that have no answer yet, or null to save nothing. */
async function shouldWait(views) {
  const [left, ready] = [waiting(views).length, downloadOf(state.workspace, views, state.faults).photos.length];
  if (!left || !ready) return left > 0;
  const choices = { wait: "Search them first", now: `Save the other ${ready} now`, "": "Cancel" };
  const choice = await choose(`${counted(left, "photo has", "photos have")} not been searched for this yet.`, choices);
  return choice ? choice === "wait" : null;
}

async function pack(viewsNow, options) {
  for (;;) {
    const { workspace } = state;
    const { classes, ...rest } = downloadOf(workspace, viewsNow(), state.faults);
    if (!rest.photos.length) throw new Error(["There is no photo to save.", ...rest.skipped.slice(0, 1)].join(" "));
    const fields = {
      ...rest,
      kind: workspace.saveAs,
      outlines: wantsOutlines(workspace),
      classes,
      colours: classes.map(colourOf),
    };
    try {
      return await download("download", fields, options);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      noteFault(error.file, error.message); // and the rest are saved without it
    }
  }
}

async function save(viewsNow) {
  const wait = await shouldWait(viewsNow());
  if (wait === null) return;
  const { name, skipped } = await task("Making the file…", async (options) => {
    if (wait) {
      resumeSearching();
      await searched(() => waiting(viewsNow()).length, options);
    }
    return pack(viewsNow, options);
  });
  const leftOut = skipped.length ? ` Left out: ${counted(skipped.length, "photo")}. ${skipped[0]}` : "";
  set({ notice: { text: `Saved ${name}.${leftOut}` } });
}

export function startSaving() {
  $("#save-as").onchange = ({ target }) => saveAs(target.value);
  $("#outlines").onchange = ({ target }) =>
    commit(`switch outlines ${target.checked ? "on" : "off"}`, { ...state.workspace, outlines: target.checked });
  $("#save").onclick = action(() => save(filtered));
  $("#save-one").onclick = action(() => {
    const { id } = currentView().photo;
    return save(() => allViews().filter(({ photo }) => photo.id === id));
  });
  return () => {
    const { workspace } = state;
    const many = workspace.photos.length > 1;
    const count = allViews().filter((view) => passes(view, state.filter) && !state.faults.has(view.photo.id)).length;
    update($("#save-as"), { value: workspace.saveAs });
    update($("#save"), {
      textContent: !many ? "Save" : state.filter ? `Save these ${count}` : `Save all ${count}`,
      disabled: !classesOf(workspace, allViews()).length,
    });
    update($("#save-one"), { hidden: !many || $("#save").disabled });
    update($("#outlines"), {
      checked: wantsOutlines(workspace),
      disabled: [...CUTTING, ...HIDING].includes(workspace.saveAs),
    });
  };
}
