// Boxes are [left, top, right, bottom], and points [x, y].

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const area = ([left, top, right, bottom]) => Math.max(0, right - left) * Math.max(0, bottom - top);
export const middle = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
export const holds = ([left, top, right, bottom], [x, y]) => left <= x && x <= right && top <= y && y <= bottom;
export const toUnit = (values, size) => values.map((value, i) => value / size[i % 2]);
export const toPixels = (values, size) => values.map((value, i) => value * size[i % 2]);

export const intersection = (a, b) =>
  area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);

export function iou(a, b) {
  const shared = intersection(a, b);
  return shared && shared / (area(a) + area(b) - shared);
}

/** The box with these opposite corners. */
export const spanning = ([x1, y1], [x2, y2]) => [
  Math.min(x1, x2),
  Math.min(y1, y2),
  Math.max(x1, x2),
  Math.max(y1, y2),
];

/** Shifted as far as the picture's edges allow. */
export function moved(xyxy, by, size) {
  const shift = by.map((step, axis) => clamp(step, -xyxy[axis], size[axis] - xyxy[axis + 2]));
  return xyxy.map((value, i) => value + shift[i % 2]);
}

/** With some `sides`, which are places in xyxy, shifted. A side may pass its opposite. */
export function stretched(xyxy, sides, by, size) {
  const [x1, y1, x2, y2] = xyxy.map((value, i) =>
    sides.includes(i) ? clamp(value + by[i % 2], 0, size[i % 2]) : value,
  );
  return spanning([x1, y1], [x2, y2]);
}

/** The sides that a press takes hold of: none in the middle, which moves the box, and null for a miss. */
export function grip(xyxy, point, reach) {
  if (
    !holds(
      xyxy.map((value, i) => value + (i < 2 ? -reach : reach)),
      point,
    )
  )
    return null;
  return [0, 1].flatMap((axis) => {
    const [low, high] = [xyxy[axis], xyxy[axis + 2]];
    const inward = Math.min(reach, (high - low) / 5); // so that the smallest box keeps a middle
    return point[axis] < low + inward ? [axis] : point[axis] > high - inward ? [axis + 2] : [];
  });
}

/** The smallest of the boxes under a point. */
export const boxAt = (boxes, point) =>
  boxes.filter(({ xyxy }) => holds(xyxy, point)).sort((a, b) => area(a.xyxy) - area(b.xyxy))[0] ?? null;

/** Whether a point lies in an outline. Holes and separate parts are rings too. */
export function encloses(rings, [x, y]) {
  let inside = false;
  for (const ring of rings) {
    for (const [index, [x1, y1]] of ring.entries()) {
      const [x2, y2] = ring.at(index - 1);
      if (y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) inside = !inside;
    }
  }
  return inside;
}
