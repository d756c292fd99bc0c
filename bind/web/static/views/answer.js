// The answer: its sentence, the counts, the slider, and what to try next.

import { call } from "../io/server.js";
import { ask } from "../session/asking.js";
import { amend, commit, currentView, set, state } from "../session/state.js";
import { action, task } from "../session/tasks.js";
import { counted, keyOf, percent } from "../workspace/names.js";
import { askedNames, HIDING } from "../workspace/question.js";
import { sentenceOf } from "../workspace/review.js";
import { boxesCalled, renameClass, toggleHidden } from "../workspace/workspace.js";
import { colourOf } from "./colours.js";
import { $, button, fill, make, update } from "./dom.js";

let privateWords = null;

async function hidePrivate() {
  privateWords = (await task("Starting…", (options) => call("ready", {}, options))).private;
  await ask(privateWords);
}

/** A hint is its text, and its buttons by their text. */
function hintsFor(view) {
  const { workspace } = state;
  const { reworded, saveAs } = workspace;
  const hints = [];
  const stranded = reworded ? boxesCalled(workspace, reworded.from) : 0;
  if (stranded) {
    hints.push([
      `You have corrected ${counted(stranded, "box", "boxes")} as “${reworded.from}”.`,
      {
        [`Call ${stranded > 1 ? "them" : "it"} “${reworded.to}”`]: () =>
          commit(`rename all “${reworded.from}”`, renameClass(state.workspace, reworded.from, reworded.to)),
        No: () => amend({ ...state.workspace, reworded: null }),
      },
    ]);
  }
  for (const { word, request } of view.answered ? view.result.offers : [])
    hints.push(["Did you mean", { [`${word}?`]: () => ask(request) }]);
  if (HIDING.includes(saveAs)) {
    const offer = workspace.text === privateWords ? {} : { "Hide faces and number plates": hidePrivate };
    return [...hints, ["Look it over before you share it. Drag a box around anything that was missed.", offer]];
  }
  const missing = view.settled && !view.checked && askedNames(workspace).some((name) => !view.counts.has(keyOf(name)));
  if (missing && !hints.length) {
    const { nearest } = view;
    hints.push([
      nearest
        ? `The nearest miss is “${nearest.name}”, ${percent(nearest.upTo)} sure.`
        : "If you see one, drag a box around it.",
      {
        ...(nearest && { [state.near ? "Hide it" : "Show it"]: () => set({ near: !state.near }) }),
      },
    ]);
  }
  return hints;
}

function countChip({ name, count, shown }) {
  const toggle = () => commit(`${shown ? "hide" : "show"} “${name}”`, toggleHidden(state.workspace, name));
  const attributes = {
    type: "button",
    "--colour": colourOf(name),
    "aria-pressed": shown,
    title: `${shown ? "Hide" : "Show"} these boxes`,
    onclick: toggle,
  };
  return make("li", {}, make("button", attributes, make("bdi", {}, name), " ", make("b", {}, count)));
}

export function startAnswer() {
  const slider = $("#sure");
  slider.oninput = () =>
    commit("move “How sure?”", { ...state.workspace, threshold: Number(slider.value) }, { run: "threshold" });
  $("#closer").onclick = () => commit("look closer everywhere", { ...state.workspace, closer: true });
  return () => {
    const view = currentView();
    if (!view) return;
    const { workspace } = state;
    const sentence = sentenceOf(view);
    const unanswered = view.pending && !view.answered && !state.faults.has(view.photo.id);
    const stale = view.boxes.some(({ corrected }) => !corrected)
      ? "These boxes are from the last search."
      : "No answer yet.";
    update($("#sentence"), { textContent: unanswered ? stale : sentence, className: unanswered ? "muted" : "" });
    const asked = askedNames(workspace).map(keyOf);
    const counts = view.names.map((name) => ({
      name,
      count: view.answered || view.checked || !asked.includes(keyOf(name)) ? (view.counts.get(keyOf(name)) ?? 0) : "…",
      shown: !workspace.hidden.includes(keyOf(name)),
      colour: colourOf(name),
    }));
    fill($("#counts"), counts, () => counts.map(countChip));
    update($("#sureness"), { hidden: !asked.length || HIDING.includes(workspace.saveAs) });
    update(slider, {
      disabled: view.checked || view.threshold === null,
      ...(view.threshold !== null && { value: String(view.threshold) }),
    });
    update($("#sureness output"), { value: view.threshold === null ? "" : percent(view.threshold) });
    update($("#closer"), { hidden: workspace.closer });
    const hints = hintsFor(view);
    fill(
      $("#hints"),
      hints.map(([text, buttons]) => [text, Object.keys(buttons), workspace.text]),
      () =>
        hints.map(([text, buttons]) =>
          make(
            "p",
            { class: "note" },
            `${text} `,
            ...Object.entries(buttons).map(([label, work]) => button(label, action(work), { class: "link" })),
          ),
        ),
    );
  };
}
