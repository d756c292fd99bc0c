// A photo with boxes on it, which the mouse, a finger or the keyboard can draw, move and resize.

import { make, place, refill } from "./dom.js";

const CORNERS = [[0, 1], [2, 1], [0, 3], [2, 3]]; // the x and the y of xyxy that each handle moves
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CROWDED = 6; // boxes; beyond it a small box shows its label only when it is pointed at
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const area = ({ xyxy }) => (xyxy[2] - xyxy[0]) * (xyxy[3] - xyxy[1]);

export function showPhoto(frame, photo) {
  frame.style.setProperty("--ratio", photo.size[0] / photo.size[1]);
  const image = frame.querySelector("img");
  if (image.getAttribute("src") !== photo.preview) image.src = photo.preview;
}

/** Where a pointer event falls in an element's unit square. */
export function pointIn(element, event) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [clamp((event.clientX - left) / width, 0, 1), clamp((event.clientY - top) / height, 0, 1)];
}

export class Stage {
  /** `on` may have draft(xyxy or null), select(box or null), reshape(box, xyxy), remove(box) and hover(box or null). */
  constructor(frame, on = {}) {
    Object.assign(this, { frame, on, boxes: [], draft: null, layer: make("div") });
    frame.classList.add("frame");
    frame.append(make("img", { alt: "Your photo", draggable: "false" }), this.layer);
    frame.addEventListener("pointerdown", (event) => this.#press(event));
  }

  /** Each box has `id`, `ids`, `xyxy` in the photo's pixels, `colour`, `tags` and perhaps `editable` or `kind`. */
  show(photo, boxes = []) {
    if (photo !== this.photo) this.draft = null;
    Object.assign(this, { photo, boxes });
    showPhoto(this.frame, photo);
    this.#draw();
  }

  setDraft(xyxy) {
    this.draft = xyxy;
    this.#draw();
    this.on.draft?.(xyxy);
  }

  /** Offers a box to start from, for a finger or the keyboard. */
  startDraft() {
    const [width, height] = this.photo.size;
    this.setDraft([0.35 * width, 0.35 * height, 0.65 * width, 0.65 * height]);
    this.layer.querySelector(".draft").focus();
  }

  #draw() {
    const draft = this.draft ? [{ id: "draft", ids: [], xyxy: this.draft, tags: [], kind: "draft", editable: true }] : [];
    const boxes = [...this.boxes].sort((a, b) => area(b) - area(a)); // small ones on top, where they can be hit
    this.frame.classList.toggle("crowded", boxes.length > CROWDED);
    this.frame.classList.toggle("drawing", Boolean(this.draft));
    refill(this.layer, [...boxes, ...draft].map((box) => this.#element(box)));
  }

  #element(box) {
    const unit = this.#unit(box.xyxy);
    const classes = ["box", box.kind, box.editable && "editable", unit[1] < 0.06 && "high", unit[0] > 0.7 && "rightmost", unit[2] - unit[0] < 0.18 && "small"];
    const element = make(
      "div",
      {
        class: classes.filter(Boolean).join(" "),
        tabindex: box.editable ? 0 : -1,
        role: "group",
        "aria-label": `${box.tags.map((tag) => tag.text).join(", ") || "New box"}. Arrow keys move it, and with Shift resize it.`,
        "data-focus": box.id,
        onkeydown: (event) => this.#key(event, box),
        onpointerenter: () => this.on.hover?.(box),
        onpointerleave: () => this.on.hover?.(null),
      },
      make("div", { class: "tags" }, ...box.tags.map((tag) => make("span", { "--colour": tag.colour, dir: "auto" }, tag.text))),
    );
    if (box.colour) element.style.setProperty("--colour", box.colour);
    for (const corner of box.editable ? CORNERS : []) {
      const handle = make("div", { class: "handle", style: `left:${corner[0] * 50}%;top:${(corner[1] - 1) * 50}%` });
      element.append(Object.assign(handle, { corner }));
    }
    place(element, unit);
    return Object.assign(element, { box, ids: box.ids });
  }

  #unit = (xyxy) => xyxy.map((value, i) => value / this.photo.size[i % 2]);
  #point = (event) => pointIn(this.frame, event).map((share, axis) => share * this.photo.size[axis]);

  #moved(xyxy, by) {
    const shift = by.map((step, axis) => clamp(step, -xyxy[axis], this.photo.size[axis] - xyxy[axis + 2]));
    return xyxy.map((value, i) => value + shift[i % 2]);
  }

  #commit(box, xyxy) {
    const [left, top, right, bottom] = this.#unit(xyxy);
    if (right - left < 0.004 || bottom - top < 0.004) this.#draw();
    else if (!box || box.kind === "draft") this.setDraft(xyxy);
    else this.on.reshape(box, xyxy);
  }

  #press(down) {
    if (down.button) return;
    const hit = down.target.closest(".box");
    const box = hit?.box.editable ? hit.box : null;
    const { corner } = down.target;
    const from = this.#point(down);
    const drag = new AbortController();
    let element = box && hit;
    let xyxy = null;
    const listen = (name, listener) => window.addEventListener(name, listener, { signal: drag.signal });
    listen("pointermove", (move) => {
      if (!xyxy && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < 5) return;
      const to = this.#point(move);
      if (box && !corner) xyxy = this.#moved(box.xyxy, [to[0] - from[0], to[1] - from[1]]);
      else {
        const fixed = box ? [box.xyxy[2 - corner[0]], box.xyxy[4 - corner[1]]] : from;
        xyxy = [Math.min(fixed[0], to[0]), Math.min(fixed[1], to[1]), Math.max(fixed[0], to[0]), Math.max(fixed[1], to[1])];
      }
      element ??= this.layer.appendChild(make("div", { class: "box draft" }));
      place(element, this.#unit(xyxy));
    });
    listen("pointercancel", () => (drag.abort(), this.#draw())); // a finger that scrolls the page
    listen("pointerup", () => {
      drag.abort();
      if (xyxy) this.#commit(box, xyxy);
      else if (!hit?.box.kind) this.on.select?.(hit?.box ?? null);
    });
  }

  #key(event, box) {
    const arrow = ARROWS[event.key];
    if (arrow) {
      const step = arrow.map((sign, axis) => 0.01 * sign * this.photo.size[axis]);
      const stretched = box.xyxy.map((value, i) => (i < 2 ? value : Math.min(value + step[i - 2], this.photo.size[i - 2])));
      this.#commit(box, event.shiftKey ? stretched : this.#moved(box.xyxy, step));
    } else if (["Delete", "Backspace", "Escape"].includes(event.key)) {
      if (box.kind === "draft") this.setDraft(null);
      else if (event.key === "Escape") this.on.select(null);
      else this.on.remove(box);
    } else return;
    event.preventDefault();
  }
}
