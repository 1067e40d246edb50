import { readSummaries } from "./database.js";
import { Work } from "./work.js";

/** All the transcripts of this browser. It sends "change" when any does, and when one comes or goes. */
class Library extends EventTarget {
  /** @type {Work[]} The newest is first. */
  works = [];

  /** @param {Work} work */
  add(work) {
    this.works = [work, ...this.works].sort((a, b) => b.summary.created - a.summary.created);
    work.addEventListener("change", () => this.#notify());
    this.#notify();
    return work;
  }

  /** @param {string | null} id */
  find(id) {
    return this.works.find(({ summary }) => summary.id === id);
  }

  /** @param {Work} work */
  async delete(work) {
    await work.erase();
    this.works = this.works.filter((other) => other !== work);
    this.#notify();
  }

  /** Reads what is stored, which another tab may have changed. */
  async refresh() {
    const settled = new Set(this.works.filter((work) => !work.isUnsaved && !work.activity && !work.isOpen));
    // Without storage there is nothing to list, and each transcript says so when it cannot be saved.
    const summaries = await readSummaries().catch(() => undefined);
    if (!summaries) return;
    const ids = new Set(summaries.map(({ id }) => id));
    this.works = this.works.filter((work) => ids.has(work.summary.id) || !settled.has(work));
    for (const summary of summaries) await (this.find(summary.id) ?? this.add(new Work(summary))).catchUp(summary);
    this.#notify();
  }

  #notify() {
    this.dispatchEvent(new Event("change"));
  }
}

export const library = new Library();

addEventListener("beforeunload", (event) => {
  if (library.works.some((work) => work.isUnsaved)) event.preventDefault();
});
