// What a visitor does to the photo in view, by button or by key.

import { moved, stretched } from "../workspace/geometry.js";
import { counted, keyOf } from "../workspace/names.js";
import { askedNames, searchOf } from "../workspace/question.js";
import { passes } from "../workspace/review.js";
import * as change from "../workspace/workspace.js";
import { isHalted } from "./searching.js";
import { allViews, commit, currentView, listedViews, offerUndo, onChange, selectedBox, set, state } from "./state.js";

const UNNAMED = "my thing";
let lastDrawn = null; // its name
let rejection = null; // a "Not this" whose search is still running

export const select = (box) => set({ selected: box, draft: null });
export const setDraft = (xyxy) => set({ draft: xyxy, selected: null });

/** The next box is usually another of the last. A sample's words that found nothing here would mislead as its name. */
export function likelyName() {
  const { text, photos } = state.workspace;
  if (lastDrawn?.text === text) return lastDrawn.name;
  const { names, counts } = currentView();
  const meant = photos.some(({ sample }) => sample === text) ? [] : names;
  return names.find((name) => counts.has(keyOf(name))) ?? meant[0] ?? UNNAMED;
}

export function correct(label, box, fields, { photoId = state.photoId, run } = {}) {
  const next = change.correct(state.workspace, photoId, box, fields);
  const corrected = next.photos.find(({ id }) => id === photoId)?.corrections.at(-1);
  commit(label, next, {
    run: run && `${run} ${corrected.id}`,
    ...(photoId === state.photoId && { selected: { ...corrected, key: keyOf(corrected.name) }, draft: null }),
  });
}

export function rename(box, name, photoId) {
  if (name.trim() && name.trim() !== box.name) correct(`rename “${box.name}”`, box, { name: name.trim() }, { photoId });
}

export const reshape = (box, xyxy, run) => correct("move or resize a box", box, { xyxy }, { run });

/** Moves or resizes the selected box, or the new one. */
export function nudge(by, resizing, size) {
  const shifted = (xyxy) => (resizing ? stretched(xyxy, [2, 3], by, size) : moved(xyxy, by, size));
  const xyxy = shifted(state.draft ?? selectedBox().xyxy);
  if (xyxy[2] - xyxy[0] < 1 || xyxy[3] - xyxy[1] < 1) return;
  if (state.draft) setDraft(xyxy);
  else reshape(selectedBox(), xyxy, "nudge");
}

export const deleteBox = (box) =>
  commit(`delete a “${box.name}”`, change.deleteBox(state.workspace, state.photoId, box), { selected: null });
export const restoreBox = (box) =>
  commit(`bring back a “${box.name}”`, change.restoreBox(state.workspace, state.photoId, box));

export function addDraft(name) {
  lastDrawn = { name, text: state.workspace.text };
  commit(`draw a “${name}”`, change.draw(state.workspace, state.photoId, name, state.draft), { draft: null });
}

export function findMoreLike(name, xyxy) {
  lastDrawn = { name, text: state.workspace.text };
  const next = change.addExample(state.workspace, name, currentView().photo, xyxy);
  commit(`add an example of “${name}”`, next, { draft: null, selected: null });
}

export function reject(box) {
  const { photo, counts, settled } = currentView();
  commit(`say “Not this” of a “${box.name}”`, change.addExample(state.workspace, box.name, photo, box.xyxy, true), {
    selected: null,
  });
  offerUndo("That box is gone. Looking for others like it…");
  rejection = {
    box,
    before: settled ? counts.get(box.key) : null,
    photoId: photo.id,
    search: searchOf(state.workspace),
    step: state.history.undoable,
  };
}

function reportRejection() {
  if (!rejection) return;
  const { box, before, photoId, search, step } = rejection;
  const current = photoId === state.photoId && search === searchOf(state.workspace) && step === state.history.undoable;
  if (current && !currentView().settled && !isHalted()) return;
  rejection = null;
  if (!current || isHalted()) return;
  const left = currentView().counts.get(box.key) ?? 0;
  const others = before - 1 - left;
  if (before === null)
    offerUndo(`That box is gone, with any like it. ${counted(left, "box", "boxes")} of “${box.name}” left.`);
  else offerUndo(others > 0 ? `That box and ${others} like it are gone.` : "That box is gone. No other is like it.");
}

/** Least sure first. */
export function selectNext(by) {
  const boxes = currentView().boxes.toReversed();
  const at = boxes.indexOf(selectedBox());
  if (boxes.length) select(boxes.at(at < 0 ? Math.min(by, 0) : (at + by) % boxes.length));
}

/** The photo that is `by` places on in the strip. */
export function neighbour(by) {
  const views = listedViews();
  return views[views.findIndex(({ photo }) => photo.id === state.photoId) + by]?.photo ?? null;
}

export function turnPage(by) {
  if (neighbour(by)) set({ photoId: neighbour(by).id });
}

/** Sets the strip's filter or order, and shows its first photo, unless the one in view passes and is to be kept. */
export function arrange(fields, keep) {
  set(fields);
  const passing = allViews()
    .filter((view) => passes(view, state.filter))
    .map(({ photo }) => photo.id);
  set({ photoId: keep && passing.includes(state.photoId) ? state.photoId : (passing[0] ?? state.photoId) });
}

/** Nobody can vouch for boxes that they have not seen. */
export const canCheck = (view) =>
  !state.faults.has(view.photo.id) && (view.answered || view.checked || !askedNames(state.workspace).length);

export function checkAndGoOn() {
  const view = currentView();
  if (!canCheck(view)) return;
  const next = view.checked ? state.workspace : change.check(state.workspace, view.photo.id, view.boxes);
  const left = listedViews().find((other) => other !== view && !other.checked && !state.faults.has(other.photo.id));
  commit(`check ${view.photo.name}`, next, {
    photoId: (neighbour(1) ?? left?.photo ?? view.photo).id,
    selected: null,
    draft: null,
  });
  if (!left && !view.checked) set({ notice: { text: "All these photos are checked." } });
}

export const uncheck = () =>
  commit(`uncheck ${currentView().photo.name}`, change.uncheck(state.workspace, state.photoId));

export function removePhoto() {
  const { id, name } = currentView().photo;
  commit(`remove ${name}`, change.removePhotos(state.workspace, [id]), {
    photoId: (neighbour(1) ?? neighbour(-1))?.id ?? null,
  });
  offerUndo(`Removed ${name}.`);
}

export function removeAll() {
  const ids = state.workspace.photos.map(({ id }) => id);
  commit("remove all photos", change.removePhotos(state.workspace, ids), { photoId: null, filter: null, order: null });
  offerUndo(`Removed ${counted(ids.length, "photo")}.`);
}

export const startEditing = () => onChange(reportRejection);
