// Finding and making elements. Text always goes in as text, never as markup.

let page;

export function attach(shadowRoot) {
  page = shadowRoot;
}

export const $ = (selector) => page.querySelector(selector);
export const $$ = (selector) => [...page.querySelectorAll(selector)];
export const focused = () => page.activeElement;
export const isTyping = (event) =>
  event.composedPath()[0].matches?.("textarea, input:not([type=range], [type=checkbox])");

const SHAPES = new Set(["svg", "use", "g", "rect", "line", "polyline", "path"]);

/** `on...` attributes are listeners, and `--...` ones are CSS variables. Children that are false or null are left out. */
export function make(tag, attributes = {}, ...children) {
  const element = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const icon = (name) =>
  make("svg", { class: "icon", "aria-hidden": true }, make("use", { href: `#icon-${name}` }));
export const button = (text, onclick, attributes = {}) =>
  make("button", { type: "button", onclick, ...attributes }, text);
export const iconButton = (name, label, onclick) =>
  button(icon(name), onclick, { class: "plain", "aria-label": label, title: label });

/** Sets an element's properties, and leaves alone what is so already. */
export function update(element, properties) {
  for (const [name, value] of Object.entries(properties)) if (element[name] !== value) element[name] = value;
}

/** Makes the children again if `facts`, all that they show, have changed. The keyboard's focus keeps its place. */
export function fill(parent, facts, children) {
  const signature = JSON.stringify(facts);
  if (parent.signature === signature) return;
  parent.signature = signature;
  const controls = () => [...parent.querySelectorAll("button, input, select")];
  const focus = controls().indexOf(focused());
  parent.replaceChildren(...children().filter(Boolean));
  if (focus >= 0) (controls()[focus] ?? controls().at(-1))?.focus({ preventScroll: true });
}

/** Keeps one child for each item, made once for its `id`. The child's `item` is always the latest. */
export function sync(parent, items, create, refresh) {
  const before = parent.keyed ?? new Map();
  parent.keyed = new Map(items.map((item) => [item.id, before.get(item.id) ?? create(item)]));
  for (const [id, child] of before) if (!parent.keyed.has(id)) child.remove();
  let next = parent.firstChild;
  for (const item of items) {
    const child = parent.keyed.get(item.id);
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
    child.item = item;
    refresh(child, item);
  }
}

/** Puts an element over a box of its parent's unit square, or of its pixels. */
export function place(element, [left, top, right, bottom], unit = "%") {
  const [x, y, width, height] = [left, top, right - left, bottom - top].map(
    (value) => `${unit === "%" ? 100 * value : value}${unit}`,
  );
  Object.assign(element.style, { left: x, top: y, width, height });
  return element;
}

/** Shows a picture's `url`, or nothing while there is none. */
export function showImage(image, url) {
  if (image.url === url) return;
  image.url = url;
  if (url) image.src = url;
  else image.removeAttribute("src");
}

/** Calls `use` with the files that a hidden input was given. */
export function onFiles(input, use) {
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) use(files);
  });
}
