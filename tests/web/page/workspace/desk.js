// A workspace with made-up answers, driven as the page drives it.

import { searchOf } from "../../../../bind/web/static/workspace/question.js";
import { withResult } from "../../../../bind/web/static/workspace/results.js";
import { viewOf } from "../../../../bind/web/static/workspace/review.js";
import { addPhotos, ask, EMPTY } from "../../../../bind/web/static/workspace/workspace.js";

export const file = (id) => ({ id, name: `${id}.jpg` });
export const square = (left, side = 100) => [left, 0, left + side, side];
export const reading = (...names) => ({
  ...EMPTY.reading,
  targets: names.map((name) => ({ name, plain: !name.includes("without") })),
});

export class Desk {
  results = new Map();
  #answers = 0;

  constructor(...ids) {
    this.workspace = addPhotos(EMPTY, ids.map(file));
  }

  change(work, ...values) {
    this.workspace = work(this.workspace, ...values);
    return this;
  }

  ask(...names) {
    return this.change(ask, names.join(", "), reading(...names));
  }

  /** Each row is a name, a box, a confidence and perhaps more fields. */
  answer(id, rows, settled = true) {
    const result = {
      id: `answer ${++this.#answers}`,
      search: searchOf(this.workspace),
      names: this.workspace.reading.targets.map(({ name }) => name),
      objects: rows.map(([name, xyxy, confidence, more]) => ({
        name,
        xyxy,
        confidence,
        above: 0,
        upTo: confidence,
        also: [],
        ...more,
      })),
      sentences: [
        [0, "The server's, low."],
        [50, "The server's, high."],
      ],
      threshold: 0.4,
      settled,
    };
    this.results.set(id, withResult(this.results.get(id) ?? [], result));
    return this;
  }

  view(id) {
    return viewOf(
      this.workspace,
      this.workspace.photos.find((photo) => photo.id === id),
      this.results.get(id) ?? [],
    );
  }

  get views() {
    return this.workspace.photos.map(({ id }) => this.view(id));
  }

  /** Names and left edges, from left to right. */
  shown(id) {
    return this.view(id)
      .boxes.toSorted((a, b) => a.xyxy[0] - b.xyxy[0])
      .map(({ name, xyxy }) => `${name} ${xyxy[0]}`);
  }

  box(id, left) {
    return this.view(id).boxes.find(({ xyxy }) => xyxy[0] === left);
  }
}

/** Numbers in 0..1 that are the same on every run. */
export function seeded(seed) {
  let value = seed;
  return () => {
    value = (value * 48271) % 2147483647;
    return value / 2147483647;
  };
}
