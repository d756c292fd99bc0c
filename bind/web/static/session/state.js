// The workspace with its history and results, and what is in view. Every change goes through here, and is stored.

import { readAll, sweep, write } from "../io/storage.js";
import { History } from "../workspace/history.js";
import { changedRecords, idsInUse, workspaceFrom } from "../workspace/records.js";
import { withResult } from "../workspace/results.js";
import { arranged, findAgain, passes, viewOf } from "../workspace/review.js";
import { EMPTY } from "../workspace/workspace.js";

const NONE = [];
const PLACE = ["tab", "photoId", "filter", "order", "panel"]; // what a reload comes back to
const listeners = [];
let stored = EMPTY;
let due = false;

export const state = {
  history: new History(EMPTY),
  get workspace() {
    return this.history.present;
  },
  results: new Map(), // a photo's id -> its results
  faults: new Map(), // a file's id -> why it cannot be used
  tab: "find",
  photoId: null,
  filter: null,
  order: null,
  panel: "why",
  selected: null, // a box as it last was
  draft: null, // a box that is drawn and has no name yet
  near: false, // whether the nearest miss is shown
  pointed: null, // the id of the box under the pointer
  notice: null, // { text, error, step, button }
  tasks: [], // { text, share, stop }
  trouble: null, // why the work is not being kept
};

export const onChange = (listener) => listeners.push(listener);

/** Listeners hear once of all that changes together. */
export function set(fields = {}) {
  if ("photoId" in fields && fields.photoId !== state.photoId)
    Object.assign(state, { selected: null, draft: null, near: false });
  const moved = PLACE.some((name) => name in fields && fields[name] !== state[name]);
  Object.assign(state, fields);
  if (moved) write(new Map([["place", Object.fromEntries(PLACE.map((name) => [name, state[name]]))]]));
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    for (const listener of listeners) listener();
  });
}

function store(fields) {
  write(changedRecords(stored, state.workspace));
  stored = state.workspace;
  set(fields);
}

/** One step for Undo. `label` ends the sentence "Undo: ...", and `fields` are what comes into view with it. */
export function commit(label, workspace, { run, ...fields } = {}) {
  const { tab, photoId } = state;
  const changed = state.history.commit(workspace, {
    label,
    run,
    before: { tab, photoId },
    after: { tab, photoId, ...fields },
  });
  store({ ...(changed && { notice: null }), ...fields });
}

export function amend(workspace) {
  state.history.amend(workspace);
  store();
}

/** Goes to where the change was made, so that it is seen. */
function travel(step, side, verb) {
  if (step)
    store({
      tab: step[side].tab,
      photoId: step[side].photoId,
      draft: null,
      notice: { text: `${verb}: ${step.label}.` },
    });
}
export const undo = () => travel(state.history.undo(), "before", "Undone");
export const redo = () => travel(state.history.redo(), "after", "Redone");

/** Tells the visitor something about the last step, and offers to undo it. */
export const offerUndo = (text) => set({ notice: { text, step: state.history.undoable } });

export function keepResult(photoId, { look, ...rest }) {
  const result = { ...rest, explained: Boolean(look) };
  const before = state.results.get(photoId) ?? NONE;
  const after = withResult(before, result);
  const dropped = before.filter((each) => !after.includes(each)).map(({ id }) => [`look/${photoId}/${id}`, undefined]);
  state.results.set(photoId, after);
  write(new Map([...dropped, [`results/${photoId}`, after], [`look/${photoId}/${result.id}`, look]]));
  set();
}

export function noteFault(file, message) {
  state.faults.set(file.id, message);
  set();
}

const view = (photo) => viewOf(state.workspace, photo, state.results.get(photo.id) ?? NONE);
export const allViews = () => arranged(state.workspace.photos.map(view), state.order);

/** Those in the strip. The one in view stays there, though an edit has made it fail the filter. */
export const listedViews = () =>
  allViews().filter((each) => each.photo.id === state.photoId || passes(each, state.filter));

export function currentView() {
  const photo = state.workspace.photos.find(({ id }) => id === state.photoId);
  return photo ? view(photo) : null;
}

export const selectedBox = () => findAgain(currentView()?.boxes ?? NONE, state.selected);

/** Opens what the browser has kept -> false if a later release wrote it. */
export async function reopen() {
  const records = await readAll(["workspace", "captions", "photo", "results", "place"]);
  const workspace = workspaceFrom(records);
  if (!workspace) return false;
  stored = workspace;
  const results = workspace.photos.map(({ id }) => [id, records.get(`results/${id}`) ?? NONE]);
  Object.assign(state, records.get("place"), { history: new History(workspace), results: new Map(results) });
  // What was removed stays for Undo while the page is open, and no longer.
  const used = idsInUse(workspace);
  await sweep((id) => id === undefined || used.has(id));
  return true;
}
