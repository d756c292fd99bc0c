// "Where it looked": the maps, anchors and decoder steps of the run that made the boxes.

import { $, $$, make, percent, place } from "./dom.js";
import { action, call } from "./server.js";
import { ARROWS, pointIn, showPhoto } from "./stage.js";
import { colourOf, modelBoxes, onChange, state } from "./state.js";

const DETR_SLOTS = 100;
const HEAT = [[20, 12, 60], [120, 30, 110], [220, 75, 60], [250, 170, 20], [252, 255, 165]];
const HINT = "Click any spot to see which words it matches best.";
const view = { key: null, window: 0, mode: "filter", layer: null, patch: null, answer: null };

const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const rect = (kind, [left, top, right, bottom]) => make("rect", { class: kind, x: left, y: top, width: right - left, height: bottom - top });
const middle = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

function heat(share) {
  const at = share * (HEAT.length - 1);
  const low = Math.min(HEAT.length - 2, Math.floor(at));
  return [...HEAT[low].map((value, i) => value + (at - low) * (HEAT[low + 1][i] - value)), 190];
}

function current() {
  const { findings, windows } = state.photo.answer;
  const finding = findings.find(({ key }) => key === view.key) ?? findings[0];
  return { findings, windows, finding, trace: finding.traces[view.window], window: windows[view.window] };
}

/** A patch's box in the photo's unit square. */
function square(patch, { trace: { grid }, window: [left, top, right, bottom] }) {
  const [column, row, width, height] = [patch % grid, Math.floor(patch / grid), (right - left) / grid, (bottom - top) / grid];
  return [left + column * width, top + row * height, left + (column + 1) * width, top + (row + 1) * height];
}

function paint({ finding, trace, window }) {
  const canvas = Object.assign($("#why-stage canvas"), { width: trace.grid, height: trace.grid });
  const tint = [1, 3, 5].map((at) => (parseInt(colourOf(finding.key).slice(at, at + 2), 16) + 160) / 1.6);
  const colour = view.mode === "filter" ? (share) => (share ? [...tint, 60 + 130 * share] : [0, 0, 0, 110]) : heat;
  const pixels = Uint8ClampedArray.from([...bytes(trace[view.mode])].flatMap((value) => colour(value / 255)));
  canvas.getContext("2d").putImageData(new ImageData(pixels, trace.grid), 0, 0);
  place(canvas, window);
}

function anchors(now, layer) {
  const boxes = modelBoxes(now.finding).filter((box) => box.window === view.window && box.confidence >= state.threshold);
  return now.trace.anchors.toReversed().map(({ patch, steps }) => {
    const box = boxes.find((each) => each.patch === patch);
    const [x1, y1] = middle(square(patch, now));
    const parts = [rect("became", steps[layer]), make("line", { class: "link", x1, y1, x2: steps[layer][0], y2: steps[layer][1] })];
    return Object.assign(make("g", { class: box ? "kept" : "dropped" }, ...parts, rect("anchor", square(patch, now))), { ids: [box?.id] });
  });
}

function draw() {
  const answer = state.photo?.answer;
  $("#why").hidden = !answer?.findings[0].traces.length;
  if ($("#why").hidden) return;
  if (answer !== view.answer) {
    Object.assign(view, { answer, patch: null, window: view.window < answer.windows.length ? view.window : 0 });
    $("#spot").textContent = HINT;
    $("#why-query").replaceChildren(...answer.findings.map(({ key, name }) => make("option", { value: key }, name)));
    $("#why-window").replaceChildren(...answer.windows.map((_, i) => make("option", { value: i }, i ? `Part ${i}` : "Whole photo")));
  }
  const now = current();
  const last = (now.trace.anchors[0]?.steps.length ?? 7) - 1;
  const layer = Math.min(view.layer ?? last, last);
  $("#why-query").value = now.finding.key;
  Object.assign($("#why-window"), { value: view.window, hidden: now.windows.length < 2 });
  Object.assign($("#layer"), { max: last, value: layer }).nextElementSibling.value = layer ? `step ${layer} of ${last}` : "first guess";
  for (const button of $$("[data-mode]")) {
    button.ariaPressed = button.dataset.mode === view.mode;
    $(`#legend-${button.dataset.mode}`).hidden = button.dataset.mode !== view.mode;
  }
  showPhoto($("#why-stage"), state.photo);
  paint(now);
  $("#why-stage svg").replaceChildren(
    ...(view.window ? [rect("window", now.window)] : []),
    ...(view.mode === "filter" ? anchors(now, layer) : []),
    ...(view.patch === null ? [] : [rect("cursor", square(view.patch, now))]),
  );
  const tried = now.trace.anchors.length;
  $("#effort").textContent = `It tried ${tried} starting ${tried === 1 ? "point" : "points"} for “${now.finding.name}”. A detector that cannot choose would try ${DETR_SLOTS}.`;
}

const inspect = action(async (patch) => {
  set({ patch });
  const { findings, trace: { grid } } = current();
  const [x, y] = [(patch % grid) + 0.5, Math.floor(patch / grid) + 0.5].map((steps) => steps / grid);
  const yours = findings.map(({ name, traces }) => [name, bytes(traces[view.window].similarity)[patch] / 255]).sort((a, b) => b[1] - a[1]);
  const best = await call("spot", { photo: state.photo, closer: state.photo.asked.closer, window: view.window, x, y });
  const list = (pairs) => pairs.slice(0, 5).map(([word, share]) => `${word} ${percent(share)}`).join(", ");
  if (view.patch === patch) $("#spot").replaceChildren(make("b", {}, "This spot looks like: "), list(best), make("br"), make("b", {}, "Your search: "), list(yours));
});

function set(fields) {
  Object.assign(view, fields);
  draw();
}

export function startWhy() {
  $("#legend-similarity span").style.background = `linear-gradient(to right, ${HEAT.map((colour) => `rgb(${colour})`)})`;
  $("#why-query").onchange = ({ target }) => set({ key: target.value });
  $("#why-window").onchange = ({ target }) => set({ window: Number(target.value), patch: null });
  $("#layer").oninput = ({ target }) => set({ layer: Number(target.value), mode: "filter" });
  for (const button of $$("[data-mode]")) button.onclick = () => set({ mode: button.dataset.mode });
  $("#why-stage").onclick = (event) => {
    const { grid } = current().trace;
    const [column, row] = pointIn($("#why-stage canvas"), event).map((share) => Math.min(grid - 1, Math.floor(share * grid)));
    inspect(row * grid + column);
  };
  $("#why-stage").onkeydown = (event) => {
    const { grid } = current().trace;
    const patch = view.patch ?? Math.floor(grid / 2) * (grid + 1);
    const arrow = ARROWS[event.key];
    if (event.key === "Enter") inspect(patch);
    if (!arrow) return;
    event.preventDefault();
    const [column, row] = [patch % grid, Math.floor(patch / grid)].map((at, axis) => Math.min(grid - 1, Math.max(0, at + arrow[axis])));
    set({ patch: row * grid + column });
  };
  onChange(draw);
}
