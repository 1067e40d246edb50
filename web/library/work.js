import { stemOf } from "../common/dom.js";
import { showNotice } from "../common/notice.js";
import { Transcript } from "../transcript/transcript.js";
import * as database from "./database.js";

/** @import {Paragraph} from "../transcript/paragraphs.js" */

/**
 * What is still to be transcribed, and how.
 * @typedef {object} Order
 * @property {Record<string, string>} fields Of the request.
 * @property {number} offset The start of the last segment that is in the transcript, in seconds.
 * @property {Record<number, number>} heardUntil The end of each speaker's last word in it.
 */

/**
 * All that the list of transcripts shows, and whatever else is not part of the text.
 * @typedef {object} Summary
 * @property {string} id
 * @property {number} revision Counts the writes, so that a tab can tell that another has written.
 * @property {string} name
 * @property {number} created In milliseconds since 1970.
 * @property {number} duration In seconds.
 * @property {number} wordCount
 * @property {string} language The English name of the text's, in lower case. Empty if it is not known.
 * @property {boolean} translated
 * @property {string[]} warnings The server's.
 * @property {Order | null} order None once the transcript is complete.
 */

function newId() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-"); // A page served over plain HTTP has no randomUUID.
}

/** A transcript with its recording, which stores itself as it changes. It sends "change" for anything that shows. */
export class Work extends EventTarget {
  transcript = new Transcript();
  /** @type {number[]} The waveform. */
  levels = [];
  /** @type {File | undefined} */
  recording;
  /** @type {{label: string, seconds?: number} | undefined} What the queue does with it, and how far that has come. */
  activity;
  isOpen = false; // In the editor.
  outcome = ""; // How its transcription ended, if that was in this tab.
  failure = ""; // Why that failed.
  /** Why each is not stored, or empty. */
  unstored = { text: "", recording: "" };

  #isLoaded = false;
  #isDirty = false;
  #isErased = false;
  /** @type {Promise<void> | undefined} */
  #saving;
  /** @type {Map<Paragraph, number>} The stored paragraphs' keys. */
  #keys = new Map();
  #storedLevels = 0;

  /** @param {Summary} summary */
  constructor(summary) {
    super();
    this.summary = summary;
    this.transcript.addEventListener("change", () => this.#isLoaded && this.update({}));
  }

  /**
   * @param {string} name
   * @param {Order | null} order
   */
  static create(name, order) {
    const blank = { revision: 0, duration: 0, wordCount: 0, language: "", translated: false, warnings: [] };
    const work = new Work({ ...blank, id: newId(), name, created: Date.now(), order });
    work.#isLoaded = true;
    work.update({});
    navigator.storage?.persist().catch(() => {}); // Asks the browser not to clear the storage when the disk gets full.
    return work;
  }

  /** Whether closing the tab now would lose some of the text. */
  get isUnsaved() {
    return Boolean(this.#saving || this.unstored.text);
  }

  notify() {
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Partial<Summary>} changes */
  update(changes) {
    this.summary = { ...this.summary, ...changes, wordCount: this.transcript.wordCount };
    this.transcript.duration = this.summary.duration;
    this.#isDirty = true;
    this.#saving ??= this.#save();
    this.notify();
  }

  /** @param {File} file */
  async attach(file) {
    this.recording = file;
    this.notify();
    this.unstored.recording = await database.writeRecording(this.summary.id, file).then(() => "", reasonFor);
    this.notify();
  }

  /** Reads the text and the recording, unless it has them. */
  async load() {
    if (!this.#isLoaded) await this.#read();
  }

  /**
   * Takes over what another tab has stored, unless this one has changes of its own.
   * @param {Summary} stored
   */
  async catchUp(stored) {
    if (stored.revision <= this.summary.revision || this.isUnsaved || this.activity) return;
    if (this.#isLoaded) await this.#read();
    else this.summary = stored;
  }

  async erase() {
    this.#isErased = true;
    await this.#saving;
    await database.erase(this.summary.id).catch((error) => {
      if (this.summary.revision === 0) return; // It was never stored.
      this.#isErased = false;
      throw error;
    });
  }

  async #read() {
    const before = this.summary;
    const recording = this.recording ?? (await database.readRecording(before.id).catch(() => undefined));
    const { summary, outline, paragraphs, levels } = await database.readText(before.id);
    if (this.#isLoaded && this.summary !== before) return; // It was edited meanwhile, and that edit must stay.

    const { order, ...speakers } = outline;
    this.#keys = new Map([...paragraphs].map(([key, paragraph]) => [paragraph, key]));
    [this.summary, this.recording, this.levels] = [summary, recording, Array.from(levels ?? [])];
    this.#storedLevels = this.levels.length;
    this.#isLoaded = false; // So the new version is not written back.
    this.transcript.duration = summary.duration;
    this.transcript.reset({ ...speakers, paragraphs: order.flatMap((key) => paragraphs.get(key) ?? []) });
    this.#isLoaded = true;
    this.notify();
  }

  /** Writes until nothing is left. Changes that come during one write go into the next. */
  async #save() {
    await Promise.resolve(); // Changes that are made together are written together.
    while (this.#isDirty && !this.#isErased) {
      this.#isDirty = false;
      try {
        await this.#write();
        this.unstored.text = "";
      } catch (error) {
        if (error instanceof database.Conflict) this.#becomeCopy();
        else this.unstored.text = reasonFor(error);
      }
    }
    this.#saving = undefined;
    this.notify();
  }

  async #write() {
    const { paragraphs, ...speakers } = this.transcript.version;
    let lastKey = [...this.#keys.values()].reduce((a, b) => Math.max(a, b), 0);
    const keys = new Map(paragraphs.map((paragraph) => [paragraph, this.#keys.get(paragraph) ?? ++lastKey]));
    const [revision, levelCount] = [this.summary.revision + 1, this.levels.length];
    await database.writeText(
      { ...this.summary, revision },
      {
        outline: { ...speakers, order: [...keys.values()] },
        added: [...keys]
          .filter(([paragraph]) => !this.#keys.has(paragraph))
          .map(([paragraph, key]) => [key, paragraph]),
        removed: [...this.#keys].filter(([paragraph]) => !keys.has(paragraph)).map(([, key]) => key),
        levels: levelCount === this.#storedLevels ? undefined : new Uint8Array(this.levels),
      },
    );
    [this.summary.revision, this.#keys, this.#storedLevels] = [revision, keys, levelCount];
  }

  /** Neither tab's work may be lost, so this one's goes on under another name. */
  #becomeCopy() {
    const old = this.summary.name;
    const name = `${stemOf(old)} (copy)${old.slice(stemOf(old).length)}`;
    [this.#keys, this.#storedLevels] = [new Map(), 0];
    this.update({ id: newId(), revision: 0, name, created: Date.now() });
    if (this.recording) this.attach(this.recording);
    showNotice(`“${old}” was changed or deleted in another tab, so this tab’s version is now “${name}”.`);
  }
}

/** @param {unknown} error */
function reasonFor(error) {
  const isFull = error instanceof DOMException && error.name === "QuotaExceededError";
  return isFull ? "the browser’s storage is full" : "the browser refuses to store it";
}
