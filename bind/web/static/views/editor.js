// The bar under the photo, for the box that is selected or has just been drawn.

import * as edit from "../session/editing.js";
import { outlineOf } from "../session/finishing.js";
import { currentView, selectedBox, state } from "../session/state.js";
import { percent } from "../workspace/names.js";
import { askedNames } from "../workspace/question.js";
import { colourOf } from "./colours.js";
import { $, button, fill, focused, make, update } from "./dom.js";

const touch = matchMedia("(pointer: coarse)");
const narrow = matchMedia("(max-width: 820px)");
const draftName = () => $("#box-name").value.trim() || edit.likelyName();

/** Each leaves the keys with the photo. */
const control = (text, work, attributes) =>
  button(
    text,
    () => {
      $("#stage").focus({ preventScroll: true });
      work();
    },
    attributes,
  );

/** With words typed, a drawn box is most likely one that was missed; with none, it shows what to find. */
function draftActions() {
  const add = [narrow.matches ? "Add" : "Add as a box", () => edit.addDraft(draftName())];
  const like = [
    narrow.matches ? "Find more" : "Find more like this",
    () => edit.findMoreLike(draftName(), state.draft),
  ];
  const [first, second] = askedNames(state.workspace).length ? [add, like] : [like, add];
  return [control(...first, { class: "primary" }), control(...second), control("Cancel", () => edit.select(null))];
}

function boxActions(box, answered) {
  const onSelected = (work) => () => work(selectedBox());
  return [
    control(
      "More like this",
      onSelected(({ name, xyxy }) => edit.findMoreLike(name, xyxy)),
      { title: "Use this box as an example" },
    ),
    answered &&
      !box.corrected &&
      control("Not this", onSelected(edit.reject), { title: "Remove it and what is like it, in every photo" }),
    control("Delete", onSelected(edit.deleteBox), { title: "Remove this box only (Delete)" }),
  ];
}

function factsOf(box, outlined) {
  const others = box.also.map((name) =>
    control(name, () => edit.rename(selectedBox(), name), { class: "link", title: `Call it “${name}”` }),
  );
  const sure = box.confidence === null ? "drawn by you" : `${percent(box.confidence)} sure`;
  return [outlined ? "Click in it to add or remove a part" : sure, others.length > 0 && " · also fits", ...others];
}

export function startEditor(stage) {
  const input = $("#box-name");
  let renaming = null; // the box and the photo that the typing began on
  let drafted = false;
  const finishRenaming = () => {
    const began = renaming;
    renaming = null;
    if (began?.box && began.photoId === state.photoId) edit.rename(began.box, input.value);
  };
  input.onfocus = () => {
    renaming = { box: selectedBox(), photoId: state.photoId };
    input.select();
  };
  input.onblur = finishRenaming;
  input.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    renaming = null;
    $("#stage").focus({ preventScroll: true });
    edit.select(selectedBox());
  };
  $("#editor").onsubmit = (event) => {
    event.preventDefault();
    if (state.draft) $("#box-actions .primary").click();
    else $("#stage").focus({ preventScroll: true });
  };

  return () => {
    const [view, box] = [currentView(), selectedBox()];
    if (!view) return;
    const mode = state.faults.has(view.photo.id) ? "fault" : state.draft ? "draft" : box ? "box" : "idle";
    if (mode === "draft" && !drafted) input.value = edit.likelyName();
    if (mode === "box" && focused() !== input) update(input, { value: box.name });
    drafted = mode === "draft";
    update(input, { hidden: !drafted && mode !== "box" });
    input.style.setProperty("--colour", mode === "box" ? colourOf(box.name) : "#f59e0b");
    const hint = view.boxes.length
      ? `${touch.matches ? "Tap" : "Click"} a box to correct it, or drag to draw one.`
      : "Drag on the photo to draw a box.";
    update($("#editor-hint"), { hidden: mode !== "idle", textContent: hint });
    const outlined = mode === "box" && Boolean(outlineOf(view.photo, box));
    update($("#box-facts"), { hidden: input.hidden });
    fill($("#box-facts"), [mode, box?.confidence, box?.also, outlined], () =>
      mode === "box" ? factsOf(box, outlined) : [],
    );
    fill(
      $("#box-actions"),
      [mode, box?.corrected, view.answered, askedNames(state.workspace).length > 0, narrow.matches],
      () => {
        if (mode === "idle")
          return [!touch.matches && control("Draw a box", () => edit.setDraft(stage.starter), { class: "link" })];
        return mode === "draft" ? draftActions() : mode === "box" ? boxActions(box, view.answered) : [];
      },
    );
    fill($("#names"), view.names, () => view.names.map((value) => make("option", { value })));
  };
}
