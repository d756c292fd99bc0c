// Previews and thumbnails. The server makes them, upright and in a format that every browser shows.

import { Fault } from "../io/files.js";
import { call } from "../io/server.js";
import { read, write } from "../io/storage.js";
import { noteFault, set, state } from "./state.js";
import { complain } from "./tasks.js";

export const [THUMBNAIL, PREVIEW] = [160, 2048];
const AT_ONCE = 2; // a browser opens six connections to a server, and searches need theirs
const PREVIEWS_IN_MEMORY = 8;
const pictures = new Map(); // key -> { promise, picture }
const waiting = [];
let running = 0;

/** The last to be asked for is what the visitor looks at, so it goes first, and previews before thumbnails. */
async function inTurn(side, work) {
  if (running < AT_ONCE) running += 1;
  else await new Promise((start) => waiting.push({ side, start }));
  try {
    return await work();
  } finally {
    const [next] = waiting.splice(
      waiting.findLastIndex((each) => each.side === PREVIEW),
      1,
    );
    if (next) next.start();
    else running -= 1;
  }
}

async function fetchPicture(file, side, key) {
  const kept = await read(key);
  if (kept) return kept;
  const picture = await inTurn(side, () => call("preview", { photo: file, side }));
  if (picture.fault) throw new Fault(file, picture.fault);
  if (picture.leftOut) set({ notice: { text: picture.leftOut } });
  if (!state.trouble) write(new Map([[key, picture]]));
  return picture;
}

function entryOf(file, side) {
  const key = `picture/${file.id}/${side}`;
  let entry = pictures.get(key);
  if (!entry) {
    entry = { side, promise: fetchPicture(file, side, key) };
    const arrived = (picture) => {
      entry.picture = picture;
      set();
    };
    const failed = (error) => {
      entry.failed = true;
      if (error instanceof Fault) noteFault(file, error.message);
      else complain(error, { text: "Try again", work: retryPictures });
    };
    entry.promise.then(arrived, failed);
  }
  if (side === PREVIEW) {
    pictures.delete(key); // so that it comes last
    const previews = [...pictures].filter(([, each]) => each.side === PREVIEW);
    for (const [oldest] of previews.slice(0, 1 - PREVIEWS_IN_MEMORY)) pictures.delete(oldest);
  }
  pictures.set(key, entry);
  return entry;
}

/** The promise of `{ url, size }`, where the size is the upright original's. */
export const loadPicture = (file, side) => entryOf(file, side).promise;

/** The same if it is here already. If not, the page is drawn again when it comes. */
export const pictureOf = (file, side) => (state.faults.has(file.id) ? undefined : entryOf(file, side).picture);

export function retryPictures() {
  for (const [key, { failed }] of pictures) if (failed) pictures.delete(key);
  set();
}
