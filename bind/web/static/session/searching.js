// Keeps the results in step with the question: the photo in view first, then the rest, one at a time.

import { Fault } from "../io/files.js";
import { call } from "../io/server.js";
import { newId } from "../workspace/names.js";
import { questionOf, searchOf } from "../workspace/question.js";
import { nextToSearch } from "../workspace/review.js";
import { fileOf } from "../workspace/workspace.js";
import { loadPicture, retryPictures, THUMBNAIL } from "./pictures.js";
import { allViews, keepResult, noteFault, onChange, set, state } from "./state.js";
import { complain, isStopped } from "./tasks.js";

/** `job` is the search that runs. After Stop or a failure, `halt` holds until the question changes. */
export const searching = { job: null, halt: null };

export const isHalted = () => searching.halt?.search === searchOf(state.workspace);

export function haltSearching() {
  searching.halt = { search: searchOf(state.workspace), photoId: state.photoId };
  set();
}

export function resumeSearching() {
  searching.halt = null;
  retryPictures();
}

async function run(job) {
  const { photo, search } = job;
  const keep = (result) => keepResult(photo.id, { ...result, id: newId(), search });
  const progress = ({ progress: text, share, result }) => {
    Object.assign(job, { text, share });
    if (result) keep(result);
    else set();
  };
  try {
    const fields = { ...questionOf(state.workspace), photo, background: photo.id !== state.photoId };
    keep(await call("search", fields, { progress, signal: job.controller.signal }));
  } catch (error) {
    if (isStopped(error)) return;
    if (error instanceof Fault && error.file.id === photo.id) noteFault(photo, error.message);
    else await loadPicture(photo, THUMBNAIL).catch(() => {}); // it notes a fault of the photo's own
    if (searching.job !== job || state.faults.has(photo.id)) return;
    haltSearching(); // the other photos would fail too
    complain(error, { text: "Try again", work: resumeSearching });
  } finally {
    if (searching.job === job) searching.job = null;
    set();
  }
}

function reconcile() {
  const { workspace, photoId } = state;
  const search = searchOf(workspace);
  if (!isHalted()) searching.halt = null;
  const { job, halt } = searching;
  const allowed = ({ id }) => !state.faults.has(id) && (!halt || (id === photoId && id !== halt.photoId));
  const views = state.trouble === "elsewhere" ? [] : allViews().filter(({ photo }) => allowed(photo));
  const photo = nextToSearch(workspace, views, photoId);
  const stillWanted = job?.search === search && views.some((view) => view.photo.id === job.photo.id);
  if (stillWanted && (photo?.id !== photoId || job.photo.id === photoId)) return;
  if (!job && !photo) return;
  job?.controller.abort();
  searching.job = photo && {
    photo: fileOf(photo),
    search,
    controller: new AbortController(),
    text: "Searching…",
    share: null,
  };
  if (photo) run(searching.job);
}

/** Resolves once no photo is `left` to search, or the search has halted. */
export async function searched(left, { progress, signal }) {
  const total = left();
  do {
    progress({ progress: `Searching first: ${left()} to go…`, share: 1 - left() / total });
    await new Promise((resolve) => setTimeout(resolve, 200));
    signal.throwIfAborted();
  } while (searching.job && left());
}

export const startSearching = () => onChange(reconcile);
