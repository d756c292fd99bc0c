// What the page says about itself: errors, running work, Undo, and where the visitor's work is kept.

import { about } from "../io/server.js";
import { forgetStorage } from "../io/storage.js";
import { redo, set, state, undo } from "../session/state.js";
import { action } from "../session/tasks.js";
import { choose } from "./dialogs.js";
import { $, button, fill, iconButton, make, sync, update } from "./dom.js";

const SHOWN = 10_000; // milliseconds for a notice that is no error
const TROUBLES = {
  refused: "This browser does not let the page keep your work. Save what you need before you leave or reload.",
  full: "This browser's storage is full, so your latest work is not kept. Save what you need before you leave or reload.",
  newer: "The work kept in this browser is from a newer BIND, and is left as it is. What you do now is not kept.",
};
let shown = null;

export function showShare(progress, share) {
  if (typeof share === "number") progress.value = share;
  else progress.removeAttribute("value");
}

function drawNotice() {
  const { notice } = state;
  if (notice === shown) return;
  shown = notice;
  const dismiss = () => state.notice === notice && set({ notice: null });
  update($("#notice"), { hidden: !notice, className: notice?.error ? "toast error" : "toast" });
  if (!notice) return;
  const offer = notice.step ? { text: "Undo", work: undo } : notice.button;
  const take = action(() => {
    dismiss();
    return offer.work();
  });
  $("#notice").replaceChildren(
    make("span", {}, notice.text),
    offer ? button(offer.text, take) : "",
    iconButton("close", "Dismiss", dismiss),
  );
  if (!notice.error && !notice.button) setTimeout(dismiss, SHOWN);
}

function drawTasks() {
  const create = ({ entry }) =>
    make("div", { class: "toast", role: "status" }, make("progress"), make("span"), button("Stop", entry.stop));
  sync(
    $("#tasks"),
    state.tasks.map((entry) => ({ id: entry, entry })),
    create,
    ({ children: [progress, text] }, { entry }) => {
      showShare(progress, entry.share);
      update(text, { textContent: entry.text });
    },
  );
}

async function yieldToOtherTab() {
  for (;;) {
    if (await choose("Your work is open in another tab now.", { here: "Use it here" })) return location.reload();
  }
}

async function forget() {
  const question =
    "Delete your photos, corrections, captions and taught words from this browser? This cannot be undone.";
  if ((await choose(question, { forget: "Forget it all", keep: "Keep my work" })) !== "forget") return;
  await forgetStorage();
  state.tasks = [];
  location.reload();
}

export function startNotices() {
  $("#undo").onclick = undo;
  $("#redo").onclick = redo;
  $("#forget").onclick = action(forget);
  let yielded = false;
  return () => {
    const { history, trouble } = state;
    update($("#undo"), { disabled: !history.undoable, title: `Undo: ${history.undoable?.label ?? "nothing yet"}` });
    update($("#redo"), { disabled: !history.redoable, title: `Redo: ${history.redoable?.label ?? "nothing yet"}` });
    update($("#trouble"), { hidden: !TROUBLES[trouble], textContent: TROUBLES[trouble] ?? "" });
    fill($("#privacy"), [trouble], () => [
      !trouble && "Your photos and work are kept in this browser. ",
      `No other visitor sees them, and the server deletes its copies after ${about.limits.minutes} idle minutes.`,
    ]);
    if (trouble === "elsewhere" && !yielded) {
      yielded = true;
      yieldToOtherTab();
    }
    drawNotice();
    drawTasks();
  };
}
