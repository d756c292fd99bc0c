// The visitor's files. Their bytes stay in this browser, so they can be sent again once the server has dropped them.

import { read, writeFile } from "./storage.js";

/** A file that cannot be used. It never stops the work on others. */
export class Fault extends Error {
  constructor(file, message) {
    super(message);
    this.file = file;
  }
}

/** The same for a file that is added again. */
export const idOf = ({ size, lastModified, name }) => encodeURIComponent(`${size} ${lastModified} ${name}`);

/** Keeps a browser's File -> the workspace's `{ id, name }`. */
export function keepFile(blob) {
  const file = { id: idOf(blob), name: blob.name };
  writeFile(file.id, blob);
  return file;
}

export async function bytesOf(file, megabytes) {
  const blob = await read(`file/${file.id}`);
  if (blob?.size > megabytes * 2 ** 20)
    throw new Fault(file, `Cannot read ${file.name}: it is larger than ${megabytes} MB.`);
  const bytes = await blob?.arrayBuffer().catch(() => null);
  if (!bytes) throw new Fault(file, `Cannot read ${file.name}: it has been moved or deleted. Add it again.`);
  return new Blob([bytes]);
}

export const fromBase64 = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

/** The files that were dropped or pasted. Those in a folder are named by their path. */
export async function filesOf({ files, items }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry?.()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return { found: [...files], unreadable: [] };
  const [found, unreadable] = [[], []];
  // The list grows as folders are read.
  for (const entry of entries) {
    if (entry.name.startsWith(".")) continue;
    try {
      if (entry.isFile) {
        const file = await new Promise((...ends) => entry.file(...ends));
        found.push(new File([file], entry.fullPath.slice(1), { lastModified: file.lastModified, type: file.type }));
      } else entries.push(...(await entriesIn(entry)));
    } catch {
      unreadable.push(entry.name);
    }
  }
  return { found: found.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true })), unreadable };
}

async function entriesIn(folder) {
  const [reader, entries] = [folder.createReader(), []];
  for (;;) {
    const more = await new Promise((...ends) => reader.readEntries(...ends));
    if (!more.length) return entries;
    entries.push(...more);
  }
}
