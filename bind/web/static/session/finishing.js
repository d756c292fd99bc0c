// Outlines and hidden things, as they will be saved. Nothing is asked of the server until the visitor chooses one.

import { call } from "../io/server.js";
import { encloses } from "../workspace/geometry.js";
import { CUTTING, HIDING } from "../workspace/question.js";
import { fileOf } from "../workspace/workspace.js";
import { correct } from "./editing.js";
import { searching } from "./searching.js";
import { currentView, onChange, set, state } from "./state.js";
import { complain, isStopped } from "./tasks.js";

const REMEMBERED = 3000;
const outlines = new Map(); // by `outlineKey`
const hiding = { running: false, key: null, photoId: null, url: null };
export const outlining = { job: null, failed: false };

export const wantsOutlines = ({ outlines, saveAs }) =>
  (outlines && !HIDING.includes(saveAs)) || CUTTING.includes(saveAs);
const outlineKey = (photo, { xyxy, clicks }) => `${photo.id} ${xyxy} ${clicks ?? ""}`;

/** Its rings of points, if outlines are on and it has come. */
export const outlineOf = (photo, box) =>
  wantsOutlines(state.workspace) ? outlines.get(outlineKey(photo, box)) : undefined;

export function togglePart(box, outline, point) {
  const adds = !encloses(outline, point);
  correct(adds ? "add a part to an outline" : "remove a part of an outline", box, {
    clicks: [...(box.clicks ?? []), [...point, adds]],
  });
}

function retry() {
  outlining.failed = false;
  hiding.key = null;
  set();
}

async function outline(job, boxes) {
  const keep = (pairs = []) => {
    for (const [place, rings] of pairs) outlines.set(outlineKey(job.photo, boxes[place]), rings);
    for (const key of [...outlines.keys()].slice(0, -REMEMBERED)) outlines.delete(key);
  };
  const progress = ({ progress: text, share, outlines: pairs }) => {
    Object.assign(job, { text, share });
    keep(pairs);
    set();
  };
  try {
    await call(
      "outline",
      { photo: job.photo, boxes: boxes.map(({ xyxy, clicks }) => ({ xyxy, clicks })) },
      { progress, signal: job.controller.signal },
    );
  } catch (error) {
    outlining.failed = !isStopped(error);
    complain(error, { text: "Try again", work: retry });
  }
  if (outlining.job === job) outlining.job = null;
  set();
}

function reconcileOutlines(view) {
  const wanted = wantsOutlines(state.workspace);
  if (!wanted) outlining.failed = false;
  // Boxes that are still settling would be outlined twice.
  const due = wanted && view && !outlining.failed && searching.job?.photo.id !== view.photo.id;
  if (outlining.job && !(due && outlining.job.photo.id === view.photo.id)) {
    outlining.job.controller.abort();
    outlining.job = null;
  }
  const missing =
    due && !outlining.job ? view.boxes.slice(0, REMEMBERED).filter((box) => !outlineOf(view.photo, box)) : [];
  if (!missing.length) return;
  outlining.job = { photo: fileOf(view.photo), controller: new AbortController(), text: "Outlining…", share: null };
  outline(outlining.job, missing);
}

async function reconcileHiding(view) {
  if (!view || hiding.running || !HIDING.includes(state.workspace.saveAs)) return;
  const request = {
    photo: fileOf(view.photo),
    style: state.workspace.saveAs,
    boxes: view.boxes.map(({ xyxy }) => xyxy),
  };
  const key = JSON.stringify(request);
  if (key === hiding.key) return;
  Object.assign(hiding, { running: true, key });
  try {
    Object.assign(hiding, { url: await call("hidden", request), photoId: view.photo.id });
  } catch (error) {
    hiding.url = null; // an earlier picture would show what is no longer so
    complain(error, { text: "Try again", work: retry });
  }
  hiding.running = false;
  set();
}

/** The preview with its boxes hidden, if that is how it will be saved. */
export const hiddenPicture = ({ photo }) =>
  HIDING.includes(state.workspace.saveAs) && hiding.photoId === photo.id ? hiding.url : null;

export const startFinishing = () =>
  onChange(() => {
    const view = state.faults.has(state.photoId) ? null : currentView();
    reconcileOutlines(view);
    reconcileHiding(view);
  });
