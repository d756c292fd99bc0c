// How much of the page the visitor sees.
//
// In a frame that takes its height from the page, as a Space's does, the window is the whole page: a height in `vh`
// would feed back, and what is fixed to the window could lie far out of sight.

import { clamp } from "../workspace/geometry.js";
import { $ } from "./dom.js";

const AROUND_A_FRAME = 200; // pixels of the screen that the browser and the outer page take
const framed = parent !== window;
let host;

/** Sets `--unseen-above` and `--unseen-below`: how much of the window is out of sight. */
export function measureSight() {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([{ intersectionRect: seen, boundingClientRect: whole }]) => {
      observer.disconnect();
      host.style.setProperty("--unseen-above", `${seen.height ? seen.top : 0}px`);
      host.style.setProperty("--unseen-below", `${seen.height ? whole.bottom - seen.bottom : 0}px`);
      resolve();
    });
    observer.observe($("#window"));
  });
}

export function startWindow(element) {
  host = element;
  let width = null;
  const measure = () => {
    // A phone's keyboard and address bar change the height alone, and the photo should not jump with them.
    if (innerWidth === width && matchMedia("(pointer: coarse)").matches) return;
    width = innerWidth;
    host.style.setProperty(
      "--screen",
      `${framed ? clamp(screen.availHeight - AROUND_A_FRAME, 560, 900) : innerHeight}px`,
    );
  };
  measure();
  addEventListener("resize", measure);
  if (framed) setInterval(measureSight, 250); // the outer page's scrolling sends no event here
}
