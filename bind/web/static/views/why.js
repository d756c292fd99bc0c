// "Where it looked": the maps, zooms, crops, anchors and decoder steps of the run that made the boxes.

import { fromBase64 } from "../io/files.js";
import { call } from "../io/server.js";
import { read } from "../io/storage.js";
import { PREVIEW, pictureOf } from "../session/pictures.js";
import { currentView, selectedBox, set, state } from "../session/state.js";
import { action } from "../session/tasks.js";
import { area, clamp, middle, toUnit } from "../workspace/geometry.js";
import { counted, percent } from "../workspace/names.js";
import { fileOf } from "../workspace/workspace.js";
import { colourOf } from "./colours.js";
import { $, fill, make, place, showImage, update } from "./dom.js";
import { ARROWS } from "./keys.js";

const HEAT = [
  [20, 12, 60],
  [120, 30, 110],
  [220, 75, 60],
  [250, 170, 20],
  [252, 255, 165],
];
const DROPPED_SHOWN = 300; // anchors that made no box
const FRAME = 380; // milliseconds for each step that is played
const shown = { id: null, photoId: null, look: null, name: "", mode: "filter", layer: null, patch: null, spot: null };
let playing = null;

const rect = (kind, [left, top, right, bottom]) =>
  make("rect", { class: kind, x: left, y: top, width: right - left, height: bottom - top });
const chosen = () => shown.look.findings.filter(({ name }) => !shown.name || name === shown.name);

function show(fields) {
  Object.assign(shown, fields);
  set();
}

function heat(share) {
  const at = share * (HEAT.length - 1);
  const low = Math.min(HEAT.length - 2, Math.floor(at));
  return [...HEAT[low].map((value, i) => value + (at - low) * (HEAT[low + 1][i] - value)), 255];
}

/** A patch's box in the photo's unit square. */
function square(patch, { grid, window: [left, top, right, bottom] }) {
  const [column, row, width, height] = [
    patch % grid,
    Math.floor(patch / grid),
    (right - left) / grid,
    (bottom - top) / grid,
  ];
  return [left + column * width, top + row * height, left + (column + 1) * width, top + (row + 1) * height];
}

/** One canvas a window, the closest on top. Each patch shows the word with the highest value there. */
function maps() {
  const windows = new Map();
  for (const { name, traces } of chosen()) {
    const tint = [1, 3, 5].map((at) => (Number.parseInt(colourOf(name).slice(at, at + 2), 16) + 130) / 1.3);
    for (const trace of traces) {
      const { window, grid } = trace;
      if (!windows.has(`${window}`))
        windows.set(`${window}`, {
          window,
          image: new ImageData(grid, grid),
          best: new Int16Array(grid * grid).fill(-1),
        });
      const { image, best } = windows.get(`${window}`);
      for (const [patch, value] of fromBase64(trace[shown.mode]).entries()) {
        if (value <= best[patch]) continue;
        best[patch] = value;
        image.data.set(shown.mode === "filter" ? [...tint, value && 140 + 0.45 * value] : heat(value / 255), 4 * patch);
      }
    }
  }
  return [...windows.values()]
    .sort((a, b) => area(b.window) - area(a.window))
    .map(({ window, image }) => {
      const canvas = make("canvas", { width: image.width, height: image.height });
      canvas.getContext("2d").putImageData(image, 0, 0);
      return place(canvas, window);
    });
}

const once = (boxes) => [...new Map(boxes.map((box) => [`${box}`, box])).values()];
const zooms = () => once(chosen().flatMap(({ traces }) => traces.slice(1).map(({ window }) => window)));
const crops = () => once([...(shown.name ? [] : shown.look.crops), ...chosen().flatMap((finding) => finding.crops)]);

/** After the decoder's last layer comes the final box, which a closer look may have tightened. */
function anchors(boxes, size) {
  const made = new Map(boxes.filter(({ anchor }) => anchor).map((box) => [`${box.anchor}`, box]));
  let dropped = 0;
  return chosen().flatMap((finding) =>
    finding.traces.flatMap((trace, window) =>
      trace.anchors.flatMap(({ patch, steps }, index) => {
        const box = made.get(`${shown.look.findings.indexOf(finding)},${window},${index}`);
        const step = steps[shown.layer];
        if (!box) return step && !window && ++dropped <= DROPPED_SHOWN ? [rect("dropped", step)] : [];
        const became = step ?? toUnit(box.xyxy, size);
        const [x1, y1] = middle(square(patch, trace));
        const parts = [
          rect("became", became),
          make("line", { x1, y1, x2: became[0], y2: became[1] }),
          rect("anchor", square(patch, trace)),
        ];
        return [Object.assign(make("g", {}, ...parts), { boxId: box.id })];
      }),
    ),
  );
}

function effort() {
  const tried = chosen()
    .flatMap(({ traces }) => traces)
    .reduce((sum, trace) => sum + trace.anchors.length, 0);
  return [
    `It chose ${counted(tried, "starting point")}, the tinted squares. A line joins each box to the one that it grew from.`,
    zooms().length > 0 && `It zoomed in on ${counted(zooms().length, "part")} (blue dashes).`,
    crops().length > 0 && `It took a second look at ${counted(crops().length, "crop")} (pink dots).`,
    "Click a spot to see what it looks like.",
  ]
    .filter(Boolean)
    .join(" ");
}

const lastLayer = () =>
  shown.look.findings.flatMap(({ traces }) => traces).find((trace) => trace.anchors.length)?.anchors[0].steps.length ??
  0;
const wholeTrace = () => shown.look.findings[0].traces[0];

const inspect = action(async (patch) => {
  show({ patch, spot: null });
  const [x, y] = middle(square(patch, wholeTrace()));
  const yours = shown.look.findings
    .map(({ name, traces }) => [name, fromBase64(traces[0].similarity)[patch] / 255])
    .sort((a, b) => b[1] - a[1]);
  const best = await call("spot", { photo: fileOf(currentView().photo), x, y });
  const list = (pairs) =>
    pairs
      .slice(0, 4)
      .map(([word, share]) => `${word} ${percent(share)}`)
      .join(", ");
  if (shown.patch === patch) show({ spot: [list(best), list(yours)] });
});

function play() {
  clearInterval(playing);
  show({ layer: 0, mode: "filter" });
  playing = setInterval(() => {
    const ended = !shown.look || shown.layer === null || shown.layer + 1 >= lastLayer();
    if (ended) clearInterval(playing);
    show({ layer: ended ? null : shown.layer + 1 });
  }, FRAME);
}

/** The maps are large, so they are read from storage for the photo in view alone. */
function load({ photo, result }) {
  if (shown.id === result.id) return;
  if (shown.photoId !== photo.id) Object.assign(shown, { look: null, patch: null, spot: null });
  Object.assign(shown, { id: result.id, photoId: photo.id });
  read(`look/${photo.id}/${result.id}`).then(
    (look) => shown.id === result.id && show({ look: look && { ...look, id: result.id } }),
  );
}

function draw(view) {
  load(view);
  const picture = pictureOf(view.photo, PREVIEW);
  const { look, mode, layer, patch, spot } = shown;
  $("#why").style.visibility = look && picture ? "" : "hidden";
  if (!look || !picture || look.id !== shown.id) return;
  const names = look.findings.map(({ name }) => name);
  if (!names.includes(shown.name)) shown.name = "";
  fill($("#why-query"), names, () => [
    make("option", { value: "" }, "All words"),
    ...names.map((value) => make("option", { value }, value)),
  ]);
  update($("#why-query"), { value: shown.name, hidden: names.length < 2 });
  update($("#why-mode"), { value: mode });
  update($("#layer"), { max: String(lastLayer()), value: String(layer ?? lastLayer()) });
  update($("#layer + output"), {
    value: layer === null ? "final boxes" : layer ? `step ${layer} of ${lastLayer() - 1}` : "first guess",
  });
  update($("#legend"), { hidden: mode === "filter" });
  update($("#effort"), { textContent: effort() });
  $("#why").style.setProperty("--ratio", picture.size[0] / picture.size[1]);
  showImage($("#why-stage img"), picture.url);
  update($("#maps"), { className: mode });
  fill($("#maps"), [look.id, shown.name, mode], maps);
  fill(
    $("#why-stage svg"),
    [look.id, shown.name, mode, layer, patch, view.boxes.map(({ id, xyxy }) => [id, xyxy])],
    () => [
      ...zooms().map((window) => rect("zoom", window)),
      ...crops().map((window) => rect("crop", window)),
      ...(mode === "filter" ? anchors(view.boxes, picture.size) : []),
      patch !== null && rect("cursor", square(patch, wholeTrace())),
    ],
  );
  const lit = [state.pointed, selectedBox()?.id];
  for (const group of $("#why-stage svg").children)
    group.classList.toggle("lit", Boolean(group.boxId) && lit.includes(group.boxId));
  fill($("#spot"), spot, () =>
    spot ? [make("b", {}, "This spot looks like: "), spot[0], make("br"), make("b", {}, "Your search: "), spot[1]] : [],
  );
}

export function startWhy() {
  const frame = Object.assign($("#why-stage"), { tabIndex: 0 });
  $("#legend span").style.background = `linear-gradient(to right, ${HEAT.map((colour) => `rgb(${colour})`)})`;
  $("#why-query").onchange = ({ target }) => show({ name: target.value });
  $("#why-mode").onchange = ({ target }) => show({ mode: target.value });
  $("#play").onclick = play;
  $("#layer").oninput = ({ target }) => {
    clearInterval(playing);
    show({ layer: target.value === target.max ? null : Number(target.value), mode: "filter" });
  };
  $("#enlarge").onclick = () => update($("#enlarge"), { ariaPressed: String($("#work").classList.toggle("enlarged")) });
  const patchAt = (steps) => {
    const { grid } = wholeTrace();
    const [column, row] = steps.map((step) => clamp(Math.floor(step), 0, grid - 1));
    return row * grid + column;
  };
  frame.onclick = ({ offsetX, offsetY }) =>
    inspect(
      patchAt([offsetX / frame.clientWidth, offsetY / frame.clientHeight].map((share) => share * wholeTrace().grid)),
    );
  frame.onkeydown = (event) => {
    const { grid } = wholeTrace();
    const patch = shown.patch ?? patchAt([grid / 2, grid / 2]);
    const arrow = ARROWS[event.key];
    if (event.key === "Enter") inspect(patch);
    else if (arrow) show({ patch: patchAt([(patch % grid) + arrow[0], patch / grid + arrow[1]]) });
    else return;
    event.preventDefault();
  };
  return draw;
}
