// Typed words on their way into the workspace.

import { call } from "../io/server.js";
import { askedNames, readingFor } from "../workspace/question.js";
import * as change from "../workspace/workspace.js";
import { resumeSearching } from "./searching.js";
import { amend, commit, onChange, set, state } from "./state.js";

let lastAsked = null;
let rereading = null;

/** The server alone parses what is typed. */
export async function read(workspace, text) {
  const request = readingFor(workspace, text);
  return { ...(await call("read", request)), of: request };
}

/** A taught word or an example's name can change how the same text reads. */
function readAgain() {
  const { text, reading } = state.workspace;
  const wanted = () => JSON.stringify(readingFor(state.workspace, state.workspace.text));
  const request = wanted();
  if (request === JSON.stringify(reading.of) || request === rereading) return;
  rereading = request;
  const take = (fresh) => {
    rereading = null;
    if (wanted() === request) amend({ ...state.workspace, reading: fresh });
  };
  read(state.workspace, text).then(take, () => {}); // the search meets the same failure, and reports it
}

export const startReading = () => onChange(readAgain);

export async function ask(text) {
  lastAsked = text;
  const reading = await read(state.workspace, text);
  if (lastAsked !== text) return;
  const next = change.ask(state.workspace, text, reading);
  if (!askedNames(next).length && !askedNames(state.workspace).length && !text.trim()) {
    throw new Error("Say what to look for: a few words such as “cat, remote control”, or an example picture.");
  }
  commit(text.trim() ? `look for “${text.trim()}”` : "clear the words", next, {
    near: false,
    filter: next === state.workspace ? state.filter : null,
  });
  resumeSearching();
  if (!state.workspace.photos.length) set({ notice: { text: "Now add a photo, and it is searched at once." } });
}
