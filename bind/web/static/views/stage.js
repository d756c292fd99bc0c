// A photo with boxes on it, which can be zoomed, and which the mouse or a finger can draw on.

import {
  area,
  boxAt,
  clamp,
  grip,
  holds,
  intersection,
  middle,
  moved,
  spanning,
  stretched,
  toPixels,
  toUnit,
} from "../workspace/geometry.js";
import { placeLabels } from "../workspace/labels.js";
import { FITTED, frameOf, zoomed } from "../workspace/zoom.js";
import { make, place, showImage, sync, update } from "./dom.js";

const LABEL_FONT = "600 12px system-ui, sans-serif";
const LABEL_PADDING = 10;
const WIDEST_LABEL = 190;
const ROOM = 25_000; // square pixels of photo for each box; with less, a label shows only on a box that is nearly as wide as it
const SMALL = 56; // pixels on screen: so small a box is moved by its middle without being selected first
const SLIP = 4; // pixels that a press may move and still be a click
const ruler = Object.assign(make("canvas").getContext("2d"), { font: LABEL_FONT });
const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
const between = (a, b) => middle([...a, ...b]);
const cursorFor = (sides) =>
  sides.length
    ? `${sides
        .toReversed()
        .map((side) => "wnes"[side])
        .join("")}-resize`
    : "move";

export class Stage {
  #pointers = new Map(); // id -> its place in the viewport
  #drag = null;
  #zoom = FITTED;
  #scene = null;
  #layout = [0, 0, 1, 1]; // the photo's box in the viewport
  panning = false; // whether a drag moves the photo

  /** `on` has drawn(xyxy), and may have reshaped(box, xyxy), clicked(box, point), pointed(box) and zoomed(). */
  constructor(viewport, on) {
    this.viewport = viewport;
    this.on = on;
    this.image = make("img", { alt: "Your photo", draggable: false });
    this.outlines = make("svg", { preserveAspectRatio: "none", "aria-hidden": true });
    this.boxes = make("div");
    this.labels = make("div", { class: "labels", style: `font: ${LABEL_FONT}` });
    this.frame = make("div", { class: "frame" }, this.image, this.outlines, this.boxes);
    viewport.prepend(this.frame, this.labels);
    viewport.addEventListener("pointerdown", (event) => this.#press(event));
    viewport.addEventListener("pointermove", (event) => this.#move(event));
    viewport.addEventListener("pointerup", (event) => this.#release(event));
    viewport.addEventListener("pointercancel", (event) => this.#release(event));
    viewport.addEventListener("mousedown", (event) => event.preventDefault()); // it would take the focus back after a tap
    // Chromium takes a quick drag for a fling in spite of `touch-action`, and swallows the next tap to stop it.
    viewport.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
    viewport.addEventListener("pointerleave", () => on.pointed?.(null));
    viewport.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    viewport.addEventListener("contextmenu", (event) => this.scale > 1 && event.preventDefault());
    new ResizeObserver(() => this.#draw()).observe(viewport);
  }

  /**
   * `scene` has the photo's `id`, `url` and `size`, and `boxes`. Each has an `id` and `xyxy` in the photo's pixels, and
   * may have a `colour`, a `label`, a `kind`, an `outline`, and be `active` (it has handles), `lit` or `inert`.
   */
  show(scene) {
    if (scene?.id !== this.#scene?.id) [this.#zoom, this.#drag] = [FITTED, null];
    this.#scene = scene;
    this.#draw();
  }

  get scale() {
    return this.#zoom.scale;
  }

  /** A box in the middle of what is in view, for the keyboard to start from. */
  get starter() {
    const seen = [...this.#inPhoto([0, 0]), ...this.#inPhoto(this.#size)];
    return seen.map((value, i) => 0.3 * value + 0.7 * middle(seen)[i % 2]);
  }

  zoomBy(factor, from = between([0, 0], this.#size), to = from) {
    if (!this.#scene) return;
    this.#zoom = zoomed(this.#zoom, this.#scene.size, this.#size, factor, from, to);
    this.#draw();
    this.on.zoomed?.();
  }

  /** Pans to a box that is out of view. */
  reveal(xyxy) {
    const shown = this.#scene && this.#onScreen(xyxy);
    const view = [0, 0, ...this.#size];
    if (shown && !(holds(view, shown.slice(0, 2)) && holds(view, shown.slice(2))))
      this.zoomBy(1, middle(shown), middle(view));
  }

  get #size() {
    return [this.viewport.clientWidth, this.viewport.clientHeight];
  }

  #onScreen(xyxy) {
    const [left, top, right, bottom] = this.#layout;
    return toPixels(toUnit(xyxy, this.#scene.size), [right - left, bottom - top]).map(
      (value, i) => value + this.#layout[i % 2],
    );
  }

  #inPhoto([x, y]) {
    const [left, top, right, bottom] = this.#layout;
    return toPixels(
      [clamp((x - left) / (right - left), 0, 1), clamp((y - top) / (bottom - top), 0, 1)],
      this.#scene.size,
    );
  }

  #at(event) {
    const { left, top } = this.viewport.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #draw() {
    const scene = this.#scene;
    this.frame.hidden = this.labels.hidden = !scene;
    if (!scene) return;
    this.viewport.style.setProperty("--ratio", scene.size[0] / scene.size[1]);
    const size = this.#size;
    if (!size[0] || !size[1]) return;
    showImage(this.image, scene.url);
    this.#layout = frameOf(this.#zoom, scene.size, size);
    place(this.frame, this.#layout, "px");
    const { box: held, xyxy } = this.#drag ?? {};
    const dragged = xyxy && { ...(held ?? { id: "draft", kind: "draft" }), xyxy, outline: null, active: true };
    const boxes = dragged ? [...scene.boxes.filter(({ id }) => id !== dragged.id), dragged] : scene.boxes;
    sync(
      this.boxes,
      boxes,
      () => make("div"),
      (element, box) => drawBox(element, box, scene.size),
    );
    this.outlines.setAttribute("viewBox", `0 0 ${scene.size.join(" ")}`);
    sync(
      this.outlines,
      boxes.filter(({ outline }) => outline),
      () => make("path"),
      drawOutline,
    );
    sync(this.labels, this.#labelled(boxes, size), () => make("span", { dir: "auto" }), drawLabel);
  }

  #labelled(boxes, size) {
    const view = [0, 0, ...size];
    const rank = (box) => (box.active ? 0 : box.lit ? 1 : 2);
    const named = boxes.filter(({ label }) => label).sort((a, b) => rank(a) - rank(b));
    const fitting = named.flatMap((box) => {
      const xyxy = this.#onScreen(box.xyxy);
      const crowded = named.length * ROOM > intersection(this.#layout, view) && rank(box) === 2;
      if (crowded && xyxy[2] - xyxy[0] < SMALL) return [];
      const width = Math.min(WIDEST_LABEL, Math.ceil(ruler.measureText(box.label).width) + LABEL_PADDING);
      return crowded && xyxy[2] - xyxy[0] < 0.8 * width ? [] : [{ ...box, xyxy, width }];
    });
    const small = boxes.map(({ xyxy }) => this.#onScreen(xyxy)).filter((xyxy) => area(xyxy) < SMALL ** 2);
    const spots = placeLabels(fitting, view, small);
    return fitting.map((box, index) => ({ ...box, spot: spots[index] })).filter(({ spot }) => spot);
  }

  /** What a drag from a point would hold: the active box, under whatever it lies, or else a small one by its middle. */
  #hold(at, { pointerType }) {
    const active = this.#scene.boxes.find((box) => box.active);
    const sides = active && grip(this.#onScreen(active.xyxy), at, pointerType === "touch" ? 20 : 9);
    if (sides) return { box: active, sides };
    const box = this.#boxAt(at);
    const shown = box && this.#onScreen(box.xyxy);
    return shown && area(shown) < SMALL ** 2 && !grip(shown, at, SMALL).length ? { box, sides: [] } : {};
  }

  #boxAt(at) {
    return holds(this.#layout, at)
      ? boxAt(
          this.#scene.boxes.filter(({ inert }) => !inert),
          this.#inPhoto(at),
        )
      : null;
  }

  #press(event) {
    if (!this.#scene || event.target.closest("button")) return;
    this.viewport.focus({ preventScroll: true }); // a name that is being typed is taken first
    this.viewport.setPointerCapture(event.pointerId);
    const from = this.#at(event);
    this.#pointers.set(event.pointerId, from);
    const gesture = event.button > 0 || this.#pointers.size > 1;
    const pans = gesture || (this.panning && this.scale > 1);
    this.#drag = pans ? { pans, from, moved: gesture } : { from, ...this.#hold(from, event) };
  }

  #move(event) {
    if (!this.#scene) return;
    const [at, drag] = [this.#at(event), this.#drag];
    if (!drag || !this.#pointers.has(event.pointerId)) {
      const { sides } = this.#hold(at, event);
      this.viewport.style.cursor = this.panning && this.scale > 1 ? "grab" : sides ? cursorFor(sides) : "";
      if (event.pointerType !== "touch") this.on.pointed?.(this.#boxAt(at));
      return;
    }
    const last = this.#pointers.get(event.pointerId);
    this.#pointers.set(event.pointerId, at);
    drag.moved ||= distance(drag.from, at) > SLIP;
    if (drag.pans) {
      const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
      if (other)
        this.zoomBy(distance(at, other) / distance(last, other) || 1, between(last, other), between(at, other));
      else this.zoomBy(1, last, at);
    } else if (drag.moved) {
      const { size } = this.#scene;
      const by = at.map((value, axis) => ((value - drag.from[axis]) * size[0]) / (this.#layout[2] - this.#layout[0]));
      if (!drag.box) drag.xyxy = spanning(this.#inPhoto(drag.from), this.#inPhoto(at));
      else
        drag.xyxy = drag.sides.length ? stretched(drag.box.xyxy, drag.sides, by, size) : moved(drag.box.xyxy, by, size);
      this.#draw();
    }
  }

  #release(event) {
    const drag = this.#drag;
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size || !drag) return;
    this.#drag = null;
    this.#draw();
    if (event.type === "pointercancel") return;
    if (!drag.moved) this.on.clicked?.(this.#boxAt(drag.from), this.#inPhoto(drag.from));
    else if (drag.xyxy) {
      const [left, top, right, bottom] = this.#onScreen(drag.xyxy);
      if (Math.min(right - left, bottom - top) < 2) return;
      if (drag.box && drag.box.kind !== "draft") this.on.reshaped(drag.box, drag.xyxy);
      else this.on.drawn(drag.xyxy, event.pointerType);
    }
  }

  #wheel(event) {
    if (!this.#scene || (this.scale === 1 && event.deltaY >= 0 && !event.ctrlKey)) return; // the page scrolls
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoomBy(Math.exp(-clamp(pixels * (event.ctrlKey ? 0.01 : 0.003), -0.4, 0.4)), this.#at(event));
  }
}

function drawBox(element, { xyxy, colour, kind, active, lit, outline }, size) {
  update(element, {
    className: ["box", kind, active && "active", lit && "lit", outline && "outlined"].filter(Boolean).join(" "),
  });
  const signature = `${xyxy} ${colour}`;
  if (element.signature === signature) return;
  place(Object.assign(element, { signature }), toUnit(xyxy, size));
  element.style.setProperty("--colour", colour ?? "");
}

function drawOutline(path, { outline, colour }) {
  path.style.setProperty("--colour", colour);
  if (path.outline !== outline) path.setAttribute("d", outline.map((ring) => `M${ring.join(" ")}Z`).join(""));
  path.outline = outline;
}

function drawLabel(element, { label, colour, spot }) {
  update(place(element, spot, "px"), { textContent: label });
  element.style.setProperty("--colour", colour);
}
