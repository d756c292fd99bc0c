// Each class's colour.

import { keyOf } from "../workspace/names.js";

const COLOURS = [
  "#1d5fd6",
  "#c2410c",
  "#15803d",
  "#9333ea",
  "#be185d",
  "#0e7490",
  "#8a6100",
  "#4338ca",
  "#4d7c0f",
  "#b91c1c",
];
export const NEUTRAL = "#57534e";
const slots = new Map();

export function colourOf(name) {
  const key = keyOf(name);
  if (!slots.has(key)) {
    const taken = new Set(slots.values());
    let slot = 0;
    while (taken.has(slot)) slot += 1;
    slots.set(key, slot);
  }
  return COLOURS[slots.get(key) % COLOURS.length];
}

/** A class keeps its colour for as long as it is among these. */
export function keepColours(names) {
  const keys = new Set(names.map(keyOf));
  for (const key of slots.keys()) if (!keys.has(key)) slots.delete(key);
  for (const name of names) colourOf(name);
}
