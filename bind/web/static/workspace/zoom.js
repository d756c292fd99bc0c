// Which part of a photo is in view. A zoom is `{ scale, centre }`: 1 fits the photo, and the centre is in its unit square.

import { clamp } from "./geometry.js";

export const FITTED = { scale: 1, centre: [0.5, 0.5] };
const MOST = 24;

/** The photo's box in a viewport's pixels. It leaves no gap that it could fill. */
export function frameOf({ scale, centre }, size, viewport) {
  const fit = Math.min(viewport[0] / size[0], viewport[1] / size[1]);
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const length = size[axis] * fit * scale;
    const spare = viewport[axis] - length;
    const start = spare >= 0 ? spare / 2 : clamp(viewport[axis] / 2 - centre[axis] * length, spare, 0);
    return [start, start + length];
  });
  return [left, top, right, bottom];
}

/** Enlarged by `factor`, so that what lay at the viewport's point `from` lies at `to`. */
export function zoomed(zoom, size, viewport, factor, from, to = from) {
  const frame = frameOf(zoom, size, viewport);
  const scale = clamp(zoom.scale * factor, 1, MOST);
  const centre = [0, 1].map((axis) => {
    const length = frame[axis + 2] - frame[axis];
    return (from[axis] - frame[axis]) / length + (viewport[axis] / 2 - to[axis]) / ((length * scale) / zoom.scale);
  });
  return { scale, centre };
}
