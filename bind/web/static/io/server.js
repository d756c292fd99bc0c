// Calls to the server's endpoints, through Gradio's queue.

import { newId } from "../workspace/names.js";
import { bytesOf } from "./files.js";

const UNREACHABLE = "The server cannot be reached. Your work is still here: try again in a moment.";
const REFUSALS = {
  413: "That is more than the server takes at once.",
  503: "The server is busy. Try again in a moment.",
  507: "The server's disk is full. Your work is still here: try again later, or tell whoever runs it.",
};
const visitor = visitorSecret();
const uploads = new Map(); // a file's id -> the promise of its path on the server
let root;

/** The server's `examples` and `limits`, once `connect` has ended. */
export const about = {};

/** By it the server takes visitors in turn and keeps their photos apart. After a reload, those are still encoded. */
function visitorSecret() {
  const fresh = newId() + newId();
  try {
    sessionStorage.visitor ??= fresh;
    return sessionStorage.visitor;
  } catch {
    return fresh;
  }
}

export async function connect(address) {
  root = address;
  Object.assign(about, await call("about", {}));
}

async function request(path, options) {
  const response = await fetch(`${root}/${path}`, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw new Error(REFUSALS[response.status] ?? UNREACHABLE);
  return response;
}

export const assetUrl = (name) => `${root}/bind/assets/${name}`;
export const asset = async (name) =>
  new File([await (await request(`bind/assets/${name}`)).blob()], name, { lastModified: 0 });

/** On a ZeroGPU Space, the Hub's frame hands over what charges the GPU to this visitor's own quota. */
function quotaHeaders() {
  if (!window.supports_zerogpu_headers || parent === window) return {};
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => {
      port1.close();
      resolve(data);
    };
    parent.postMessage("zerogpu-headers", "https://huggingface.co", [port2]);
    setTimeout(resolve, 2000, {});
  });
}

async function send(file) {
  const body = new FormData();
  body.append("files", await bytesOf(file, about.limits.megabytes), "photo");
  return (await (await request("gradio_api/upload", { method: "POST", body })).json())[0];
}

function pathOf(file) {
  if (!uploads.has(file.id)) {
    const sending = send(file);
    uploads.set(file.id, sending);
    sending.catch(() => uploads.delete(file.id));
  }
  return uploads.get(file.id);
}

const isFile = (value) => typeof value?.id === "string" && typeof value.name === "string";
const filesIn = (value) =>
  isFile(value) ? [value] : value && typeof value === "object" ? Object.values(value).flatMap(filesIn) : [];

/** The request's JSON, once its files are on the server. */
async function withUploads(fields, progress, signal) {
  const files = filesIn(fields);
  const unsent = new Set(files.map(({ id }) => id).filter((id) => !uploads.has(id)));
  const [total, paths] = [unsent.size, new Map()];
  for (const file of files) {
    signal?.throwIfAborted();
    if (unsent.delete(file.id) && total > 3) {
      progress({ progress: `Sending file ${total - unsent.size} of ${total}…`, share: 1 - unsent.size / total });
    }
    paths.set(file.id, await pathOf(file));
  }
  const uploaded = (_, value) => (isFile(value) ? { path: paths.get(value.id), name: value.name } : value);
  return JSON.stringify({ data: [{ ...fields, visitor }] }, uploaded);
}

async function exchange(name, fields, progress, signal) {
  const body = await withUploads(fields, progress, signal);
  const path = `gradio_api/call/page_${name}`;
  const headers = { "Content-Type": "application/json", ...(await quotaHeaders()) };
  signal?.throwIfAborted();
  const { event_id } = await (await request(path, { method: "POST", headers, body })).json();
  const events = new EventSource(`${root}/${path}/${event_id}`);
  // The server ends the work once its listener has come and gone.
  const listening = new Promise((resolve) => events.addEventListener("open", resolve));
  return new Promise((resolve, reject) => {
    const stop = () => {
      listening.then(() => events.close());
      reject(signal.reason);
    };
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    const hear = ({ data }) => {
      const [message] = JSON.parse(data);
      if (!("progress" in message)) {
        events.close();
        resolve(message);
      } else if (message.progress && !signal?.aborted) progress(message);
    };
    events.addEventListener("generating", hear);
    events.addEventListener("complete", hear);
    events.addEventListener("error", () => {
      events.close();
      reject(new Error(UNREACHABLE));
    });
  });
}

/** Any `{ id, name }` in `fields` is a file, and is sent first. `progress` gets `{ progress, share }` and partial answers. */
export async function call(name, fields, { progress = () => {}, signal } = {}) {
  let reply = await exchange(name, fields, progress, signal);
  if (reply.expired) {
    for (const { id } of filesIn(fields)) uploads.delete(id);
    reply = await exchange(name, fields, progress, signal);
  }
  if ("error" in reply) throw new Error(reply.error);
  return reply.answer;
}

/** Saves the file that an endpoint makes -> the endpoint's answer. */
export async function download(name, fields, options) {
  const file = await call(name, fields, options);
  const href = URL.createObjectURL(await (await request(`gradio_api/file=${encodeURIComponent(file.path)}`)).blob());
  Object.assign(document.createElement("a"), { href, download: file.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return file;
}
