// Work that the visitor waits for, and its failures.

import { Fault } from "../io/files.js";
import { noteFault, set, state } from "./state.js";

export const isStopped = (error) => error.name === "AbortError";

export function complain(error, button) {
  if (error instanceof Fault) noteFault(error.file, error.message);
  if (!isStopped(error)) set({ notice: { text: error.message, error: true, button } });
}

/** Wraps what a visitor's action does, so that a failure is shown as one sentence. */
export const action =
  (work) =>
  async (...values) => {
    if (state.notice?.error) set({ notice: null });
    try {
      await work(...values);
    } catch (error) {
      complain(error);
    }
  };

/** Shows `doing`, its progress and a Stop button until `work` ends. `work` gets the options for its calls. */
export async function task(doing, work) {
  const controller = new AbortController();
  const entry = { text: doing, share: null, stop: () => controller.abort() };
  const progress = ({ progress: text, share }) => {
    Object.assign(entry, { text, share });
    set();
  };
  set({ tasks: [...state.tasks, entry] });
  try {
    return await work({ progress, signal: controller.signal });
  } finally {
    set({ tasks: state.tasks.filter((each) => each !== entry) });
  }
}
