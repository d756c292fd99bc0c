// A photo's objects: the model's boxes, with the visitor's corrections laid over them.
//
// A correction is `{ id, name, xyxy, confidence, was, word }`, and perhaps `deleted`, `kept` or `clicks`.
// `was` is where the model had the object, or null if the visitor drew it. `word` is the key of the asked name that
// it goes by, or null if the visitor named it. It finds its object again by place, whatever is asked next.

import { iou } from "./geometry.js";
import { keyOf, newId } from "./names.js";

const SAME_THING = 0.5; // IoU
const SAME_PLACE = 0.8; // under another name, lest a jacket pass for its wearer
const PASSING_FIRST = 0.2;

/** Which box is "the leftmost" depends on those that pass, so each has a span of thresholds at which it is shown. */
export const isShown = ({ above, upTo }, threshold) => above < threshold && threshold <= upTo;

/** Pairs corrections and the model's boxes one to one, best fit first -> Map of correction to box. */
function claims(corrections, found, asked, threshold) {
  const pairs = [];
  for (const correction of corrections) {
    const keys = [keyOf(correction.name), correction.word];
    const reworded = correction.word !== null && !asked.has(correction.word);
    for (const box of found) {
      const fit = Math.max(iou(box.xyxy, correction.xyxy), correction.was ? iou(box.xyxy, correction.was) : 0);
      if (fit < SAME_THING) continue;
      const renamed = correction.was !== null && correction.word === null;
      if (fit < SAME_PLACE && !reworded && !renamed && !keys.includes(box.key)) continue;
      pairs.push({ correction, box, fit: fit + (isShown(box, threshold) ? PASSING_FIRST : 0) });
    }
  }
  const [claimed, taken] = [new Map(), new Set()];
  for (const { correction, box } of pairs.sort((a, b) => b.fit - a.fit)) {
    if (claimed.has(correction) || taken.has(box)) continue;
    claimed.set(correction, box);
    taken.add(box);
  }
  return claimed;
}

/** -> `boxes` to show, surest first, the `deleted` ones, and the model's `doubtful` ones below the threshold. */
export function objectsOf({ corrections, checked }, result, threshold, askedNow) {
  const asked = new Set(result?.names.map(keyOf));
  const found = (result?.objects ?? []).map((box, row) => ({
    ...box,
    id: `${result.id} ${row}`,
    key: keyOf(box.name),
  }));
  const claimed = claims(corrections, found, asked, threshold);
  const corrected = corrections.map((correction) => {
    const box = claimed.get(correction);
    const reworded = correction.word !== null && !asked.has(correction.word) && !askedNow.includes(correction.word);
    const follows = reworded && box && isShown(box, threshold);
    const name = follows ? box.name : correction.name;
    const word = follows ? box.key : correction.word;
    return { ...correction, name, word, key: keyOf(name), also: [], anchor: box?.anchor, corrected: true };
  });
  const taken = new Set(claimed.values());
  const rest = found.filter((box) => !taken.has(box) && !checked?.includes(box.key));
  const boxes = [...corrected.filter(({ deleted }) => !deleted), ...rest.filter((box) => isShown(box, threshold))];
  return {
    boxes: boxes.sort((a, b) => (b.confidence ?? 1) - (a.confidence ?? 1)),
    deleted: corrected.filter(({ deleted }) => deleted),
    doubtful: rest.filter((box) => box.upTo < threshold),
  };
}

/** The correction that leaves a shown box as it is. */
export function correctionOf(box) {
  const { id, name, xyxy, confidence, was, word, clicks, kept } = box;
  if (box.corrected) return { id, name, xyxy, confidence, was, word, clicks, kept };
  return { id: newId(), name, xyxy, confidence, was: xyxy, word: box.key, kept: true };
}
