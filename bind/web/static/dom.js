// Finding and making elements. Text always goes in as text, never as markup.

let page;
export const attach = (shadowRoot) => (page = shadowRoot);
export const $ = (selector) => page.querySelector(selector);
export const $$ = (selector) => [...page.querySelectorAll(selector)];
export const percent = (share) => `${Math.round(100 * share)}%`;

const SHAPES = new Set(["g", "rect", "line", "polyline"]);

/** `on...` attributes are listeners, and `--...` ones are CSS variables. */
export function make(tag, attributes = {}, ...children) {
  const element = SHAPES.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child !== false));
  return element;
}

/** Replaces the children, and hands the keyboard's focus to the new element that has the old one's `data-focus`. */
export function refill(parent, children) {
  const focus = parent.contains(page.activeElement) && page.activeElement.dataset.focus;
  const scroll = parent.scrollTop;
  if (focus) page.activeElement.blur();
  parent.replaceChildren(...children);
  parent.scrollTop = scroll;
  if (focus) [...parent.querySelectorAll("[data-focus]")].find((each) => each.dataset.focus === focus)?.focus({ preventScroll: true });
}

/** Puts an element over a box of its parent's unit square. */
export function place(element, [left, top, right, bottom]) {
  const [x, y, width, height] = [left, top, right - left, bottom - top].map((share) => `${100 * share}%`);
  Object.assign(element.style, { left: x, top: y, width, height });
}

/** Calls `use` with the files that a hidden input was given. */
export function onFiles(input, use) {
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) use(files);
  });
}

/** The files that were dropped or pasted. Those in a folder are named by their path. */
export async function filesOf({ files, items }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry?.()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return [...files];
  const found = [];
  for (const entry of entries) { // it grows as folders are read
    if (entry.name.startsWith(".")) continue;
    if (entry.isFile) {
      const file = await new Promise((...ends) => entry.file(...ends));
      found.push(new File([file], entry.fullPath.slice(1), { lastModified: file.lastModified }));
      continue;
    }
    const reader = entry.createReader();
    for (let more; (more = await new Promise((...ends) => reader.readEntries(...ends))).length; ) entries.push(...more);
  }
  return found.sort((a, b) => a.name.localeCompare(b.name));
}

/** Opens a dialog, and resolves to the value of the button that closed it. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}
