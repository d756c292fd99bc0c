// The photo in view: its name, its boxes, and how its search is going.

import * as edit from "../session/editing.js";
import { hiddenPicture, outlineOf, outlining, togglePart } from "../session/finishing.js";
import { PREVIEW, pictureOf } from "../session/pictures.js";
import { haltSearching, isHalted, resumeSearching, searching } from "../session/searching.js";
import { currentView, listedViews, selectedBox, set, state } from "../session/state.js";
import { percent } from "../workspace/names.js";
import { HIDING } from "../workspace/question.js";
import { colourOf, NEUTRAL } from "./colours.js";
import { $, update } from "./dom.js";
import { startKeys } from "./keys.js";
import { showShare } from "./notices.js";
import { Stage } from "./stage.js";

function boxesOn(view) {
  const [selected, hiding] = [selectedBox(), HIDING.includes(state.workspace.saveAs)];
  const boxes = view.boxes.map((box) => {
    const [active, lit] = [box === selected, box.id === state.pointed];
    return {
      ...box,
      source: box,
      colour: colourOf(box.name),
      label: (!hiding || active || lit) && (box.corrected ? box.name : `${box.name} ${percent(box.confidence)}`),
      kind: !view.answered && !box.corrected ? "stale" : hiding && "faint",
      outline: outlineOf(view.photo, box),
      active,
      lit,
    };
  });
  const aside = (box, id, kind, label) => ({ id, xyxy: box.xyxy, colour: NEUTRAL, label, kind, inert: true });
  // The helmets of those who have one explain why the others are marked, so all second things are shown.
  const seconds = (view.answered ? view.result.seconds : []).map((box, row) =>
    aside(box, `second ${row}`, "second", box.name),
  );
  const near = state.near && view.nearest;
  return [
    ...boxes,
    ...seconds,
    near && aside(near, "near", "near", `not sure: ${near.name}`),
    state.draft && { id: "draft", kind: "draft", xyxy: state.draft, active: true, inert: true },
  ].filter(Boolean);
}

/** -> what is going on for this photo, how far it is, and a button. */
function statusOf({ photo, pending, answered }) {
  const { job } = searching;
  if (job?.photo.id === photo.id) return [job.text, job.share, "Stop", haltSearching];
  if (pending && isHalted())
    return [
      answered ? "It has not finished looking." : "Not searched for this yet.",
      undefined,
      "Go on",
      resumeSearching,
    ];
  if (outlining.job) return [outlining.job.text, outlining.job.share, ""];
  return [];
}

function drawStatus(view) {
  const [text, share, choice, onclick] = state.faults.has(view.photo.id) ? [] : statusOf(view);
  update($("#status"), { hidden: !text });
  update($("#status span"), { textContent: text ?? "" });
  update($("#status progress"), { hidden: share === undefined });
  showShare($("#status progress"), share);
  update($("#status button"), { textContent: choice ?? "", onclick });
}

function drawBar(view) {
  const views = listedViews();
  update($("#photo-name"), { textContent: view.photo.name, title: view.photo.name });
  update($("#paging"), { hidden: views.length < 2 });
  update($("#position"), { textContent: `${views.indexOf(view) + 1} of ${views.length}` });
  update($("#previous"), { disabled: view === views[0] });
  update($("#next"), { disabled: view === views.at(-1) });
  update($("#check"), {
    hidden: state.workspace.photos.length < 2 && !view.checked,
    disabled: !edit.canCheck(view),
    ariaPressed: String(view.checked),
    title: view.checked ? "Press to uncheck" : "Keep these boxes as they are, and go on (C)",
    onclick: view.checked ? edit.uncheck : edit.checkAndGoOn,
  });
  update($("#check span"), { textContent: view.checked ? "Checked" : "Looks right" });
}

export function startPhoto() {
  const stage = new Stage($("#stage"), {
    drawn(xyxy, pointerType) {
      const fresh = !state.draft;
      edit.setDraft(xyxy);
      // After the page is drawn. On a phone, the keyboard would cover the box.
      if (fresh && pointerType !== "touch") queueMicrotask(() => $("#box-name").focus({ preventScroll: true }));
    },
    reshaped: (box, xyxy) => edit.reshape(box.source, xyxy),
    clicked(box, point) {
      if (box?.active && box.outline) togglePart(box.source, box.outline, point);
      else edit.select(box?.source ?? null);
    },
    pointed: (box) => state.pointed !== (box?.id ?? null) && set({ pointed: box?.id ?? null }),
    zoomed: () => set(),
  });
  $("#stage").tabIndex = 0;
  $("#stage").onkeyup = ({ key }) => key === "Tab" && $("#stage").classList.add("keyboard");
  $("#stage").onblur = () => $("#stage").classList.remove("keyboard");
  $("#zoom-in").onclick = () => stage.zoomBy(1.6);
  $("#zoom-out").onclick = () => stage.zoomBy(1 / 1.6);
  $("#pan").onclick = () => {
    stage.panning = !stage.panning;
    set();
  };
  $("#previous").onclick = () => edit.turnPage(-1);
  $("#next").onclick = () => edit.turnPage(1);
  $("#remove-photo").onclick = edit.removePhoto;
  startKeys(stage);

  const draw = () => {
    const view = currentView();
    $("#find").classList.toggle("empty", !view);
    update($("#welcome"), { hidden: Boolean(view) });
    for (const part of ["#photo", "#side"]) update($(part), { hidden: !view });
    if (!view) return;
    const picture = pictureOf(view.photo, PREVIEW);
    stage.show(
      picture && {
        id: view.photo.id,
        size: picture.size,
        url: hiddenPicture(view) ?? picture.url,
        boxes: boxesOn(view),
      },
    );
    if (picture && edit.neighbour(1)) pictureOf(edit.neighbour(1), PREVIEW); // so that it is there when its turn comes
    update($("#stage-message"), {
      textContent: picture ? "" : (state.faults.get(view.photo.id) ?? "Opening the photo…"),
    });
    update($("#zoom"), { hidden: !picture });
    update($("#zoom-out"), { hidden: stage.scale === 1 });
    update($("#pan"), { hidden: stage.scale === 1, ariaPressed: String(stage.panning) });
    drawBar(view);
    drawStatus(view);
  };
  return { stage, draw };
}
