// Transcribes recordings one after another. The queue belongs to its tab, and goes on after a reload.
import { recall, remember } from "../common/session.js";
import { delay } from "../common/units.js";
import { library } from "./library.js";
import { transcribe } from "./transcribing.js";

/** @import {Work} from "./work.js" */

const QUEUE_ITEM = "myna-queue";

/** @type {{work: Work, job: AbortController}[]} The first is running. */
let queue = [];
let isLeaving = false;

/** @param {typeof queue} entries */
function setQueue(entries) {
  queue = entries;
  if (!isLeaving) remember(QUEUE_ITEM, queue.map(({ work }) => work.summary.id).join(" "));
}

/** @param {Work} work */
export function enqueue(work) {
  if (work.activity) return;
  Object.assign(work, { activity: { label: "Waiting" }, outcome: "", failure: "" });
  setQueue([...queue, { work, job: new AbortController() }]);
  work.notify();
  if (queue.length === 1) drain();
}

/**
 * What has been transcribed stays.
 * @param {Work} work
 */
export function cancel(work) {
  const entry = queue.find((own) => own.work === work);
  entry?.job.abort();
  if (entry && entry !== queue[0]) finish(work, "Cancelled");
}

export function resumeQueue() {
  for (const id of recall(QUEUE_ITEM).split(" ")) {
    const work = library.find(id);
    if (work?.summary.order) enqueue(work);
  }
}

async function drain() {
  while (queue.length > 0 && !isLeaving) {
    const { work, job } = queue[0];
    const began = performance.now();
    work.activity = { label: "Sending…" };
    work.notify();
    try {
      await work.load();
      if (work.summary.order) await transcribe(work, work.summary.order, job.signal);
      finish(work, work.summary.wordCount > 0 ? `Done in ${delay(performance.now() - began)}` : "No speech was found");
    } catch (error) {
      if (!job.signal.aborted) work.failure = error instanceof Error ? error.message : String(error);
      finish(work, job.signal.aborted ? "Cancelled" : "");
    }
  }
}

/**
 * @param {Work} work
 * @param {string} outcome
 */
function finish(work, outcome) {
  setQueue(queue.filter((entry) => entry.work !== work));
  Object.assign(work, { activity: undefined, outcome });
  work.notify();
}

// Leaving the page breaks off the request, which must not take its recording out of the queue.
addEventListener("pagehide", ({ persisted }) => (isLeaving = !persisted));
