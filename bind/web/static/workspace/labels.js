// Where boxes' labels go, so that none covers another or leaves the view.

import { clamp, intersection } from "./geometry.js";

const LABEL_HEIGHT = 18;
const SLIVER = 1e-6; // square pixels, from rounding

/**
 * Each label has its box's `xyxy` and its own `width`, and the first have first pick -> each one's box, or null.
 * Where it can, a label also keeps off the `small` boxes, which it would hide.
 */
export function placeLabels(labels, view, small = []) {
  const placed = [];
  const clearOf = (others) => (spot) => others.every((other) => intersection(spot, other) < SLIVER);
  return labels.map(({ xyxy, width }) => {
    if (!intersection(xyxy, view)) return null;
    const [left, top, right, bottom] = xyxy;
    const corners = [top - LABEL_HEIGHT, top, bottom, bottom - LABEL_HEIGHT].flatMap((y) => [
      [left, y],
      [right - width, y],
    ]);
    const spots = corners.map(([x, y]) => {
      const [fromX, fromY] = [clamp(x, view[0], view[2] - width), clamp(y, view[1], view[3] - LABEL_HEIGHT)];
      return [fromX, fromY, fromX + width, fromY + LABEL_HEIGHT];
    });
    const open = spots.filter(clearOf(placed));
    const free = open.find(clearOf(small)) ?? open[0] ?? null;
    if (free) placed.push(free);
    return free;
  });
}
