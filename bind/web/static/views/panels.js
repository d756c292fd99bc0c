// Beside the photo: where it looked, the list of its boxes, and the table of all photos' counts.

import { restoreBox, select } from "../session/editing.js";
import { allViews, currentView, listedViews, selectedBox, set, state } from "../session/state.js";
import { percent } from "../workspace/names.js";
import { classesOf, countOf } from "../workspace/review.js";
import { colourOf } from "./colours.js";
import { $, button, fill, make, sync, update } from "./dom.js";
import { wireTabs } from "./tabs.js";
import { startWhy } from "./why.js";

function createRow(stage) {
  const press = () => {
    if (row.item.deleted) return restoreBox(row.item);
    select(row.item);
    stage.reveal(row.item.xyxy);
  };
  const point = { onpointerenter: () => set({ pointed: row.item.id }), onpointerleave: () => set({ pointed: null }) };
  const row = make(
    "li",
    {},
    make("button", { type: "button", onclick: press, ...point }, make("bdi"), " ", make("span", { class: "muted" })),
  );
  return row;
}

function drawBoxes({ boxes, deleted }, stage) {
  const selected = selectedBox();
  update($("#boxes p"), {
    textContent: boxes.length ? "Least sure first. Press one to select it." : "No boxes in this photo.",
  });
  sync(
    $("#boxes ul"),
    [...boxes.toReversed(), ...deleted],
    () => createRow(stage),
    ({ firstChild: control }, box) => {
      const sure = box.confidence === null ? "yours" : percent(box.confidence);
      const also = box.also.length ? `also ${box.also.join(", ")} · ` : "";
      update(control, {
        className: box.deleted ? "deleted" : box === selected || box.id === state.pointed ? "lit" : "",
      });
      update(control.firstChild, { textContent: box.name });
      update(control.lastChild, { textContent: box.deleted ? "Bring back" : also + sure });
      control.style.setProperty("--colour", colourOf(box.name));
    },
  );
}

function drawTable() {
  const views = listedViews();
  const names = classesOf(state.workspace, allViews());
  const counts = views.map((view) => names.map((name) => countOf(view, name)));
  const totals = names.map((_, column) => counts.reduce((sum, row) => sum + row[column], 0));
  const whole = counts.every((row) => !row.includes(null));
  const cells = (tag, values) => values.map((value) => make(tag, {}, value ?? "–"));
  fill($("#table thead"), [names, totals, whole], () => [
    make("tr", {}, ...cells("th", ["Photo", ...names])),
    make("tr", {}, ...cells("th", [whole ? "Total" : "Total so far", ...totals])),
  ]);
  const rows = views.map(({ photo }, index) => ({ ...photo, counts: counts[index] }));
  sync(
    $("#table tbody"),
    rows,
    () => make("tr"),
    (row, { id, name, counts }) =>
      fill(row, counts, () => [
        make(
          "td",
          {},
          button(name, () => set({ photoId: id }), { class: "link", title: name }),
        ),
        ...cells("td", counts),
      ]),
  );
}

export function startPanels(stage) {
  const [drawTabs, drawWhy] = [wireTabs("panel"), startWhy()];
  return () => {
    const view = currentView();
    if (!view) return;
    const offered = {
      why: Boolean(view.result?.explained),
      boxes: Boolean(view.result) || view.photo.corrections.length > 0,
      table: state.workspace.photos.length > 1 && classesOf(state.workspace, allViews()).length > 0,
    };
    for (const [name, shown] of Object.entries(offered)) update($(`[data-panel=${name}]`), { hidden: !shown });
    const panel = [state.panel, "why", "boxes", "table"].find((name) => offered[name]);
    update($("#panels"), { hidden: !panel });
    drawTabs(panel);
    if (panel === "why") drawWhy(view);
    else if (panel === "boxes") drawBoxes(view, stage);
    else if (panel === "table") drawTable();
  };
}
