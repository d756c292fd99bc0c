import assert from "node:assert/strict";
import test from "node:test";
import {
  encloses,
  grip,
  holds,
  intersection,
  middle,
  moved,
  stretched,
} from "../../../../bind/web/static/workspace/geometry.js";
import { placeLabels } from "../../../../bind/web/static/workspace/labels.js";
import { FITTED, frameOf, zoomed } from "../../../../bind/web/static/workspace/zoom.js";
import { seeded } from "./desk.js";

test("a box of any size is moved by its middle, and resized by its corners and sides", () => {
  for (const side of [3, 8, 20, 300]) {
    const box = [50, 50, 50 + side, 50 + side];
    assert.deepEqual(grip(box, middle(box), 20), []);
    assert.deepEqual(grip(box, [52 + side, 48], 20), [2, 1]);
    assert.deepEqual(grip(box, [45, middle(box)[1]], 20), [0]);
    assert.equal(grip(box, [20, 50], 20), null);
  }
});

test("a moved box keeps its size at the picture's edge, and a stretched one may turn over", () => {
  assert.deepEqual(moved([10, 10, 30, 30], [-50, 500], [100, 100]), [0, 80, 20, 100]);
  assert.deepEqual(stretched([10, 10, 30, 30], [2], [-25, 9], [100, 100]), [5, 10, 10, 30]);
});

test("a hole is outside its outline", () => {
  const ring = (low, high) => [
    [low, low],
    [high, low],
    [high, high],
    [low, high],
  ];
  assert.deepEqual(
    [
      [1, 1],
      [5, 5],
      [11, 5],
    ].map((point) => encloses([ring(0, 10), ring(4, 6)], point)),
    [true, false, false],
  );
});

test("labels stay in view and cover no other", () => {
  const [random, view] = [seeded(1), [0, 0, 400, 300]];
  for (let round = 0; round < 100; round += 1) {
    const labels = Array.from({ length: 12 }, () => {
      const [left, top] = [390 * random(), 290 * random()];
      return { xyxy: [left, top, left + 5 + 150 * random(), top + 5 + 150 * random()], width: 40 + 80 * random() };
    });
    const spots = placeLabels(labels, view).filter(Boolean);
    assert.ok(spots.length >= 8);
    for (const [index, spot] of spots.entries()) {
      assert.ok(holds(view, spot.slice(0, 2)) && holds([0, 0, 400.001, 300.001], spot.slice(2)));
      assert.ok(spots.slice(0, index).every((other) => intersection(spot, other) === 0));
    }
  }
});

test("a zoom keeps the point under the pointer, and a pan stops at the photo's edge", () => {
  const [size, viewport] = [
    [4000, 3000],
    [800, 600],
  ];
  const zoom = zoomed(FITTED, size, viewport, 4, [200, 150]);
  assert.deepEqual(frameOf(zoom, size, viewport), [-600, -450, 2600, 1950]);
  assert.deepEqual(frameOf(zoomed(zoom, size, viewport, 1, [0, 0], [5000, 50]), size, viewport), [0, -400, 3200, 2000]);
  assert.deepEqual(frameOf(zoomed(zoom, size, viewport, 0, [9, 9]), size, viewport), [0, 0, 800, 600]);
});
