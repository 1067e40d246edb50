import { Transcript } from "../transcript/transcript.js";

/** @import {Work} from "../library/work.js" */

/**
 * What the editor has open. Each part of the editor listens here, and so need not know when that is replaced.
 * The events are "open", then "edit" for each version of the text, and "change" for whatever else shows.
 */
class Current extends EventTarget {
  /** @type {Work | undefined} */
  work;
  transcript = new Transcript();
  #listening = new AbortController();

  /** @param {Work | undefined} work It is loaded. */
  open(work) {
    if (this.work) this.work.isOpen = false;
    if (work) work.isOpen = true;
    [this.work, this.transcript] = [work, work?.transcript ?? new Transcript()];
    this.#listening.abort();
    const { signal } = (this.#listening = new AbortController());
    this.transcript.addEventListener("change", () => this.dispatchEvent(new Event("edit")), { signal });
    work?.addEventListener("change", () => this.dispatchEvent(new Event("change")), { signal });
    for (const type of ["open", "edit", "change"]) this.dispatchEvent(new Event(type));
  }
}

export const current = new Current();
