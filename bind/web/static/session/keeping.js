// Opens the stored workspace, makes Back move within the page, and warns before work would be lost.

import { closeStorage, isSaved, openStorage } from "../io/storage.js";
import { hasWork } from "../workspace/workspace.js";
import { onChange, reopen, set, state } from "./state.js";

const HANDOVER = 150; // milliseconds for another tab to say that it is open
const wait = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Two tabs would overwrite each other's work, so the newer takes the workspace over. */
async function takeOver() {
  const tabs = new BroadcastChannel("bind");
  let handedOver = null;
  let finish = () => {};
  tabs.onmessage = async ({ data }) => {
    if (data === "wait") {
      handedOver = new Promise((resolve) => {
        finish = resolve;
      });
    } else if (data === "yours") finish();
    else if (!state.trouble || state.trouble === "full") {
      tabs.postMessage("wait");
      set({ trouble: "elsewhere" });
      await closeStorage();
      tabs.postMessage("yours");
    }
  };
  tabs.postMessage("mine");
  await wait(HANDOVER);
  await Promise.race([handedOver, wait(100 * HANDOVER)]);
}

function followHistory() {
  const place = () => ({ tab: state.tab, photoId: state.photoId });
  // Back from the first view leaves the page, so that view is the empty one.
  if (!history.state?.bind) history.replaceState({ bind: { tab: "find", photoId: null } }, "");
  onChange(() => {
    if (JSON.stringify(history.state?.bind) === JSON.stringify(place())) return;
    try {
      history.pushState({ bind: place() }, "");
    } catch {
      // Some browsers refuse so many as a key that is held down makes. The next change tries again.
    }
  });
  addEventListener("popstate", (event) => event.state?.bind && set(event.state.bind));
}

function wouldLoseWork() {
  const { photos, taught, captions, examples } = state.workspace;
  const worked =
    photos.some((photo) => !photo.sample || hasWork(photo)) || taught.length || captions.rows.length || examples.length;
  return state.tasks.length > 0 || (worked && !isSaved() && state.trouble !== "elsewhere");
}

export async function startKeeping() {
  await Promise.all([takeOver(), openStorage((trouble) => state.trouble === "elsewhere" || set({ trouble }))]);
  const trouble = await reopen().then(
    (opened) => (opened ? null : "newer"),
    () => "refused",
  );
  if (trouble) {
    await closeStorage(); // what it holds stays as it is
    set({ trouble });
  }
  followHistory();
  addEventListener("beforeunload", (event) => wouldLoseWork() && event.preventDefault());
}
