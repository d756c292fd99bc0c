// Calls to the server's endpoints, through Gradio's queue, with their progress and errors shown on the page.

import { $, make } from "./dom.js";
import { state } from "./state.js";

const UNREACHABLE = "The server cannot be reached. Your work is still here: try again in a moment.";
const REFUSALS = { 413: "That is more than the server takes at once.", 503: "The server is busy. Try again in a moment." };
const running = new Map();
const visitor = crypto.getRandomValues(new Uint32Array(4)).join("-"); // the server takes visitors in turn, and keeps their photos apart
let api;
export const connect = (root) => (api = `${root}/gradio_api`);

/** A visitor's file. It stays in the browser too, so it can be sent again once the server has dropped it. */
export class Photo {
  constructor(file) {
    Object.assign(this, { file, name: file.name, path: null, edits: [] });
  }

  async send() {
    const { megabytes } = state.limits;
    if (this.file.size > megabytes * 2 ** 20) throw new Error(`Cannot read ${this.name}: it is larger than ${megabytes} MB.`);
    const body = new FormData();
    body.append("files", this.file, "photo");
    [this.path] = await (await request(`${api}/upload`, { method: "POST", body })).json();
  }

  /** Fetches its size and an upright preview. */
  async open() {
    if (!this.preview) Object.assign(this, await call("preview", { photo: this }, "Opening the photo…"));
    return this;
  }

  toJSON() {
    return { path: this.path, name: this.name };
  }
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw new Error(REFUSALS[response.status] ?? UNREACHABLE);
  return response;
}

/** On a ZeroGPU Space, the Hub's frame hands over what charges the GPU to this visitor's own quota. */
function quotaHeaders() {
  if (!window.supports_zerogpu_headers || parent === window) return {};
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => (port1.close(), resolve(data));
    parent.postMessage("zerogpu-headers", "https://huggingface.co", [port2]);
    setTimeout(resolve, 2000, {});
  });
}

async function exchange(name, fields, progress, signal) {
  signal?.throwIfAborted();
  const url = `${api}/call/page_${name}`;
  const post = { method: "POST", headers: { "Content-Type": "application/json", ...(await quotaHeaders()) }, body: JSON.stringify({ data: [{ ...fields, visitor }] }) };
  const { event_id } = await (await request(url, post)).json();
  return new Promise((resolve, reject) => {
    const events = new EventSource(`${url}/${event_id}`);
    const stop = () => (events.close(), reject(signal.reason)); // the server ends the work once nobody listens
    signal?.addEventListener("abort", stop);
    if (signal?.aborted) events.onopen = stop;
    const hear = ({ data }) => {
      const [message] = JSON.parse(data);
      if ("progress" in message) return message.progress && progress(message.progress, message.share, message);
      events.close();
      resolve(message);
    };
    events.addEventListener("generating", hear);
    events.addEventListener("complete", hear);
    events.addEventListener("error", () => (events.close(), reject(new Error(UNREACHABLE))));
  });
}

const photosIn = (value) => (value instanceof Photo ? [value] : value && typeof value === "object" ? Object.values(value).flatMap(photosIn) : []);

/** Shows `doing` and a progress bar until `work` ends. The oldest task that is still running has the status line. */
export async function task(doing, work) {
  const id = {};
  const show = () => {
    const [text, share] = running.values().next().value ?? [];
    $("#status span").textContent = text ?? "";
    $("#status progress").hidden = !text;
    if (share == null) $("#status progress").removeAttribute("value");
    else $("#status progress").value = share;
  };
  const progress = (text, share) => (running.set(id, [text, share]), show());
  progress(doing);
  try {
    return await work(progress);
  } finally {
    running.delete(id);
    show();
  }
}

/** Sends the files that `fields` hold, and again if the server has dropped them, then asks. */
export async function converse(name, fields, progress, signal) {
  const photos = [...new Set(photosIn(fields))];
  const send = async (some) => {
    for (const [index, photo] of some.entries()) {
      signal?.throwIfAborted();
      if (some.length > 3) progress(`Sending file ${index + 1} of ${some.length}…`, index / some.length);
      await photo.send();
    }
  };
  await send(photos.filter((photo) => !photo.path));
  let reply = await exchange(name, fields, progress, signal);
  if (reply.expired) {
    await send(photos);
    reply = await exchange(name, fields, progress, signal);
  }
  if ("error" in reply) throw new Error(reply.error);
  return reply.answer;
}

export const call = (name, fields, doing = "Working…") => task(doing, (progress) => converse(name, fields, progress));

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function download(fields) {
  const { path, name } = await call("download", fields, "Making the file…");
  save(await (await request(`${api}/file=${encodeURIComponent(path)}`)).blob(), name);
}

export function complain(text) {
  $("#error").textContent = text;
  $("#error").hidden = !text;
}

/** Wraps what a visitor's action does, so that a failure is shown as one sentence. */
export const action = (work) => async (...values) => {
  complain("");
  try {
    await work(...values);
  } catch (error) {
    complain(error.message);
  }
};
