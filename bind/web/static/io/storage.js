// The browser's storage. What it has not taken, or not yet, stays in memory, so the page works without it.
//
// A key is a kind, or a kind and an id with a slash between them and perhaps more after another.

const NAME = "bind";
const STORES = ["records", "files"]; // apart, so that an edit is not saved behind 500 photos

const ended = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = (event) => reject(event.target.error);
  });
const storeOf = (key) => (key.startsWith("file/") ? "files" : "records");
const isCache = (key) => /^(picture|look)\//.test(key); // large, and the server can make it again
const isWork = (key) => !isCache(key) && storeOf(key) === "records";
const unsaved = new Map();
let database = null;
let lastFile = Promise.resolve();
let onTrouble = () => {};
let troubled = false;

function report(trouble) {
  troubled = trouble !== null;
  onTrouble(trouble);
}

/** `listener` is told why the work cannot be kept: "refused" or "full", and null once it is again. */
export async function openStorage(listener) {
  onTrouble = listener;
  try {
    const request = indexedDB.open(NAME);
    request.onupgradeneeded = () => STORES.map((name) => request.result.createObjectStore(name));
    database = await ended(request);
  } catch {
    report("refused");
  }
}

/** Writes what was already handed over, and nothing more. */
export async function closeStorage() {
  await lastFile;
  database?.close();
  database = null;
}

export const isSaved = () => [...unsaved.keys()].every((key) => isCache(key) || key === "place");

export async function read(key) {
  if (unsaved.has(key) || !database) return unsaved.get(key);
  return ended(database.transaction(storeOf(key)).objectStore(storeOf(key)).get(key)).catch(() => undefined);
}

/** Map of the records of some kinds. */
export async function readAll(kinds) {
  if (!database) return new Map();
  const store = database.transaction("records").objectStore("records");
  const ranges = kinds.map((kind) => IDBKeyRange.bound(kind, `${kind}/\uffff`));
  const all = async (get) => (await Promise.all(ranges.map((range) => ended(store[get](range))))).flat();
  const [keys, values] = await Promise.all([all("getAllKeys"), all("getAll")]);
  return new Map(keys.map((key, index) => [key, values[index]]));
}

async function transact(name, changes) {
  if (!database) return;
  try {
    const transaction = database.transaction(name, "readwrite");
    const store = transaction.objectStore(name);
    for (const [key, value] of changes) {
      if (value === undefined) store.delete(key);
      else store.put(value, key);
    }
    await ended(transaction);
    for (const [key, value] of changes) if (unsaved.get(key) === value) unsaved.delete(key);
    if (troubled && isSaved()) report(null);
  } catch (error) {
    if ([...changes.keys()].every(isCache)) return;
    // A file that has vanished from the visitor's disk is reported where it is used.
    if (error?.name === "QuotaExceededError") report("full");
    else if (name === "records") report("refused");
  }
}

/** Writes a Map of records, together with any that have not been taken yet, or none. Undefined deletes one. */
export function write(changes) {
  for (const [key, value] of changes) unsaved.set(key, value);
  const [cached, work] = [[...changes].filter(([key]) => isCache(key)), [...unsaved].filter(([key]) => isWork(key))];
  if (cached.length) transact("records", new Map(cached));
  if (cached.length < changes.size) transact("records", new Map(work));
}

export function writeFile(id, blob) {
  const key = `file/${id}`;
  unsaved.set(key, blob);
  lastFile = lastFile.then(() => transact("files", new Map([[key, blob]])));
}

/** Deletes every key whose id is not `wanted`. */
export async function sweep(wanted) {
  for (const name of database ? STORES : []) {
    const keys = await ended(database.transaction(name).objectStore(name).getAllKeys());
    await transact(name, new Map(keys.filter((key) => !wanted(key.split("/")[1])).map((key) => [key, undefined])));
  }
}

export async function forgetStorage() {
  await closeStorage();
  unsaved.clear();
  await ended(indexedDB.deleteDatabase(NAME));
}
