// Names, and counting things in words.

/** Names that share a key are one class. */
export const keyOf = (name) => name.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");

/** Each class once, as first spelled. */
export function distinct(names) {
  const first = new Map();
  for (const name of names) if (!first.has(keyOf(name))) first.set(keyOf(name), name);
  return [...first.values()];
}

export const counted = (count, one, many = `${one}s`) => `${count} ${count === 1 ? one : many}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const quoted = (names, type = "conjunction") =>
  new Intl.ListFormat("en", { type }).format(names.map((name) => `“${name}”`));

/** Unlike `crypto.randomUUID`, it exists on a page that is served without TLS. */
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
