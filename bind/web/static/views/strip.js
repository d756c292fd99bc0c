// The strip of the visitor's photos, and what applies to all of them.

import { arrange, removeAll } from "../session/editing.js";
import { pictureOf, THUMBNAIL } from "../session/pictures.js";
import { haltSearching, isHalted, resumeSearching } from "../session/searching.js";
import { allViews, currentView, listedViews, set, state } from "../session/state.js";
import { lesson } from "../session/teaching.js";
import { counted } from "../workspace/names.js";
import { classesOf, leastSureFirst, passes } from "../workspace/review.js";
import { $, button, fill, focused, make, showImage, sync, update } from "./dom.js";

const FILTERED_CLASSES = 20;
let watcher;
let current = null;

function createTile({ id }) {
  const tile = button(make("img", { alt: "", draggable: false }), () => set({ photoId: id }));
  tile.append(make("b"));
  watcher.observe(tile);
  return tile;
}

function drawTile(tile, { id, view }) {
  if (tile.inSight) showImage(tile.firstChild, pictureOf(view.photo, THUMBNAIL)?.url);
  const [fault, chosen] = [state.faults.get(id), id === state.photoId];
  if (tile.drawn?.view === view && tile.drawn.fault === fault && tile.drawn.chosen === chosen) return;
  tile.drawn = { view, fault, chosen };
  const counts = view.known.size || view.boxes.length;
  const said = fault ?? (view.pending ? "not searched yet" : counted(view.boxes.length, "box", "boxes"));
  update(tile, {
    className: fault ? "fault" : view.pending ? "pending" : view.checked ? "checked" : "",
    title: view.photo.name,
    ariaLabel: `${view.photo.name}: ${said}${view.checked ? ", checked" : ""}`,
    ariaCurrent: String(chosen),
    tabIndex: chosen ? 0 : -1,
  });
  update(tile.lastChild, { textContent: fault ? "!" : view.pending ? "…" : counts ? String(view.boxes.length) : "" });
}

function keepInSight() {
  const [strip, tile] = [$("#strip"), $("#strip").keyed.get(state.photoId)];
  const place = `${state.photoId} ${state.tab} ${JSON.stringify(state.filter)} ${state.order?.[0]}`;
  if (!tile || place === current) return;
  current = place;
  if (strip.contains(focused())) tile.focus({ preventScroll: true });
  const [inner, outer] = [tile.getBoundingClientRect(), strip.getBoundingClientRect()];
  if (inner.left < outer.left || inner.right + inner.width > outer.right)
    strip.scrollLeft += inner.left - outer.left - outer.width / 3;
}

function drawFilter(views) {
  const names = classesOf(state.workspace, views);
  const filters = [
    [null, "All photos"],
    [{ kind: "unchecked" }, "Not checked"],
    ...(names.length > 1
      ? [
          [{ kind: "with", names }, "With any"],
          [{ kind: "without", names }, "With none"],
        ]
      : []),
    ...names.slice(0, FILTERED_CLASSES).flatMap((name) => [
      [{ kind: "with", names: [name] }, `With ${name}`],
      [{ kind: "without", names: [name] }, `Without ${name}`],
    ]),
  ];
  const options = filters.map(([filter, text]) => ({
    id: JSON.stringify(filter),
    text: `${text} (${views.filter((view) => passes(view, filter)).length})`,
  }));
  sync(
    $("#filter"),
    options,
    ({ id }) => make("option", { value: id }),
    (option, { text }) => update(option, { textContent: text }),
  );
  if (options.some(({ id }) => id === JSON.stringify(state.filter)))
    update($("#filter"), { value: JSON.stringify(state.filter) });
  else set({ filter: null });
}

function drawBatch(views) {
  const usable = views.filter(({ photo }) => !state.faults.has(photo.id));
  const [waiting, checked] = ["pending", "checked"].map((flag) => usable.filter((view) => view[flag]).length);
  const parts = [
    waiting > 0 && `${waiting} ${isHalted() ? "not searched" : "to search"}`,
    checked > 0 && `${checked} checked`,
    usable.length < views.length && `${views.length - usable.length} unreadable`,
  ];
  const text = parts.filter(Boolean).join(" · ");
  const control = waiting > 0 && (isHalted() ? "Go on" : "Stop");
  fill($("#batch"), [control], () => [
    make("span"),
    control && button(control, isHalted() ? resumeSearching : haltSearching, { class: "link" }),
  ]);
  update($("#batch span"), { textContent: text });
  update($("#learn"), { hidden: !checked, disabled: lesson.running });
}

export function startStrip() {
  const see = (entries) => {
    for (const { target, isIntersecting } of entries) target.inSight = isIntersecting;
    set();
  };
  watcher = new IntersectionObserver(see, { root: $("#strip"), rootMargin: "0px 300px" });
  $("#strip").addEventListener(
    "wheel",
    (event) => {
      const strip = event.currentTarget;
      if (event.deltaX || strip.scrollWidth <= strip.clientWidth) return;
      event.preventDefault();
      strip.scrollLeft += event.deltaY;
    },
    { passive: false },
  );
  $("#filter").onchange = ({ target }) => arrange({ filter: JSON.parse(target.value) }, true);
  // The order is fixed when it is asked for, so that no photo moves while it is being corrected.
  $("#least-sure").onclick = () =>
    arrange({ order: state.order ? null : leastSureFirst(allViews()) }, Boolean(state.order));
  $("#remove-all").onclick = removeAll;

  return () => {
    const views = allViews();
    update($("#shelf"), { hidden: !views.length });
    update($("#shelf-bar"), { hidden: views.length < 2 });
    update($("#least-sure"), { ariaPressed: String(Boolean(state.order)) });
    sync(
      $("#strip"),
      listedViews().map((view) => ({ id: view.photo.id, view })),
      createTile,
      drawTile,
    );
    if (!currentView() && views.length) $("#strip").firstChild?.setAttribute("tabindex", 0);
    keepInSight();
    drawFilter(views);
    drawBatch(views);
  };
}
