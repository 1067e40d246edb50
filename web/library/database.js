// The transcripts that this browser keeps, in IndexedDB. Each paragraph is a record, so a key's work is a small write
// however long the transcript is.

/** @import {Paragraph} from "../transcript/paragraphs.js" */
/** @import {Version} from "../transcript/transcript.js" */
/** @import {Summary} from "./work.js" */

/** @typedef {Omit<Version, "paragraphs"> & {order: number[]}} Outline The order is of the paragraphs' keys. */

const STORES = ["summaries", "outlines", "paragraphs", "levels", "recordings"];
const TEXT_STORES = STORES.slice(0, -1); // A recording can take seconds to write, and must not hold these up.

/** Another tab has changed or deleted the transcript since this one read it. */
export class Conflict extends Error {}

/** @type {Promise<IDBDatabase> | undefined} */
let connection;

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function connect() {
  const request = indexedDB.open("myna", 1);
  request.onupgradeneeded = () => STORES.forEach((name) => request.result.createObjectStore(name));
  const database = await resultOf(request);
  database.onclose = () => (connection = undefined); // The user has cleared the site's data.
  return database;
}

/**
 * Resolves once all of the work is stored. If it fails, none is.
 * @template T
 * @param {string[]} names
 * @param {IDBTransactionMode} mode
 * @param {(stores: Record<string, IDBObjectStore>) => T | Promise<T>} work
 */
async function transact(names, mode, work) {
  const transaction = (await (connection ??= connect())).transaction(names, mode);
  const ended = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const stores = Object.fromEntries(names.map((name) => [name, transaction.objectStore(name)]));
  const working = (async () => work(stores))().catch((error) => {
    if (!transaction.error) transaction.abort();
    throw error;
  });
  return (await Promise.all([working, ended]))[0];
}

/** @param {string} id */
function paragraphKeys(id) {
  return IDBKeyRange.bound([id, 0], [id, Infinity]);
}

/** @returns {Promise<Summary[]>} */
export function readSummaries() {
  return transact(["summaries"], "readonly", ({ summaries }) => resultOf(summaries.getAll()));
}

/** @param {string} id */
export function readText(id) {
  return transact(TEXT_STORES, "readonly", async ({ summaries, outlines, paragraphs, levels }) => {
    /** @type {Summary | undefined} */
    const summary = await resultOf(summaries.get(id));
    if (!summary) throw new Error("That transcript was deleted in another tab.");
    return {
      summary,
      outline: /** @type {Outline} */ (await resultOf(outlines.get(id))),
      paragraphs: new Map(/** @type {[number, Paragraph][]} */ (await resultOf(paragraphs.getAll(paragraphKeys(id))))),
      levels: /** @type {Uint8Array | undefined} */ (await resultOf(levels.get(id))),
    };
  });
}

/**
 * Writes the revision after the stored one, and throws a Conflict if the summary is of any other.
 * @param {Summary} summary
 * @param {{outline: Outline, added: [number, Paragraph][], removed: number[], levels?: Uint8Array}} changes
 */
export function writeText(summary, changes) {
  const { id, revision } = summary;
  return transact(TEXT_STORES, "readwrite", async ({ summaries, outlines, paragraphs, levels }) => {
    if (((await resultOf(summaries.get(id)))?.revision ?? 0) !== revision - 1) throw new Conflict();
    summaries.put(summary, id);
    outlines.put(changes.outline, id);
    for (const entry of changes.added) paragraphs.put(entry, [id, entry[0]]);
    for (const key of changes.removed) paragraphs.delete([id, key]);
    if (changes.levels) levels.put(changes.levels, id);
  });
}

/**
 * @param {string} id
 * @returns {Promise<File | undefined>}
 */
export function readRecording(id) {
  return transact(["recordings"], "readonly", ({ recordings }) => resultOf(recordings.get(id)));
}

/**
 * @param {string} id
 * @param {File} file
 */
export function writeRecording(id, file) {
  return transact(["recordings"], "readwrite", ({ recordings }) => void recordings.put(file, id));
}

/** @param {string} id */
export function erase(id) {
  return transact(STORES, "readwrite", (stores) => {
    for (const name of STORES) stores[name].delete(name === "paragraphs" ? paragraphKeys(id) : id);
  });
}
