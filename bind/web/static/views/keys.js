// The keys for reviewing. They are listed under Help.

import * as edit from "../session/editing.js";
import { PREVIEW, pictureOf } from "../session/pictures.js";
import { currentView, redo, selectedBox, state, undo } from "../session/state.js";
import { $, focused, isTyping } from "./dom.js";

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 0.005; // of the photo's longer side, when it is not zoomed

/** What a key does to the photo in view, if anything. */
function workFor({ key, shiftKey }, stage) {
  const [view, box] = [currentView(), selectedBox()];
  const size = pictureOf(view.photo, PREVIEW)?.size;
  const held = size && (box || state.draft);
  if (ARROWS[key]) {
    if (focused()?.matches("select, [type=range]")) return null;
    if (held)
      return () =>
        edit.nudge(
          ARROWS[key].map((sign) => (sign * STEP * Math.max(...size)) / stage.scale),
          shiftKey,
          size,
        );
    return ARROWS[key][0] && (() => edit.turnPage(ARROWS[key][0]));
  }
  const name = /^[1-9]$/.test(key) && view.names[key - 1];
  if (name && held) return () => (box ? edit.rename(box, name) : edit.addDraft(name));
  const remove = held && (() => (box ? edit.deleteBox(box) : edit.select(null)));
  const rename = held && (() => $("#box-name").focus());
  const nextBox = () => {
    edit.selectNext(shiftKey ? -1 : 1);
    if (selectedBox()) stage.reveal(selectedBox().xyxy);
  };
  return {
    n: () => edit.turnPage(1),
    p: () => edit.turnPage(-1),
    c: size && edit.checkAndGoOn,
    b: nextBox,
    d: size && (() => edit.setDraft(stage.starter)),
    r: rename,
    f2: rename,
    enter: focused() === $("#stage") && rename,
    delete: remove,
    backspace: remove,
    escape: held && (() => edit.select(null)),
    "+": () => stage.zoomBy(1.5),
    "=": () => stage.zoomBy(1.5),
    "-": () => stage.zoomBy(1 / 1.5),
    0: () => stage.zoomBy(0),
  }[key.toLowerCase()];
}

export function startKeys(stage) {
  let panned = null; // whether a drag moved the photo before Space went down
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.altKey || $("dialog[open]") || isTyping(event)) return;
    let work = null;
    if (event.ctrlKey || event.metaKey) work = { z: event.shiftKey ? redo : undo, y: redo }[event.key.toLowerCase()];
    else if (state.tab !== "find" || !currentView()) return;
    else if (event.key !== " ") work = workFor(event, stage);
    else if (stage.scale > 1 && !focused()?.matches("select, input, button:focus-visible")) {
      work = () => {
        panned ??= stage.panning;
        stage.panning = true;
      };
    }
    if (!work) return;
    event.preventDefault();
    work();
  });
  document.addEventListener("keyup", (event) => {
    if (event.key !== " " || panned === null) return;
    event.preventDefault();
    [stage.panning, panned] = [panned, null];
  });
}
