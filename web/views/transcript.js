import { element } from "../common/dom.js";
import { clock } from "../common/units.js";

/** @typedef {{text: string, start: number, end: number}} Word Its text has any space that comes before it. */
/** @typedef {{language: string, words: Word[]}} Segment */

const PARAGRAPH_PAUSE_SECONDS = 1.5;
const PARAGRAPH_WORDS = 32; // Then it ends with its sentence, or at three times as many without one.
const SENTENCE_END = /\p{Sentence_Terminal}\p{P}*$/u;
const READER_LEAD_MS = 4000; // How long the text stays where the reader has scrolled it.

/** Timed words in paragraphs, of which one is marked as being said. */
export class Transcript {
  /** @type {(Word & {span: HTMLElement})[]} */
  #words = [];
  /** @type {HTMLElement | undefined} */
  #marked;
  #scrolledAt = -Infinity;
  #root;

  /**
   * @param {HTMLElement} root
   * @param {(seconds: number) => void} seek
   */
  constructor(root, seek) {
    this.#root = root;
    root.addEventListener("click", ({ target }) => {
      const start = target instanceof HTMLElement && target.dataset.start;
      const selecting = target instanceof HTMLSpanElement && !getSelection()?.isCollapsed;
      if (start && !selecting) seek(Number(start) + 0.001); // Players round times down, into the word before.
    });
    for (const type of ["wheel", "touchmove", "keydown", "pointerdown"]) {
      root.addEventListener(type, () => (this.#scrolledAt = performance.now()), { passive: true });
    }
  }

  get wordCount() {
    return this.#words.length;
  }

  clear() {
    this.#words = [];
    this.#root.replaceChildren();
  }

  /** @param {Segment} segment */
  add({ language, words }) {
    for (const word of words) {
      const paragraph = this.#paragraphFor(word) ?? this.#beginParagraph(word.start, language);
      const text = word.text.trimStart();
      const span = element("span", {}, text);
      span.dataset.start = String(word.start);
      if (text !== word.text && paragraph.hasChildNodes()) paragraph.append(" ");
      paragraph.append(span);
      this.#words.push({ ...word, span });
    }
  }

  /**
   * Marks the last word that has begun, and keeps it in sight.
   * @param {number} seconds
   */
  follow(seconds) {
    const span = seconds > 0 ? this.#words.findLast(({ start }) => start <= seconds)?.span : undefined;
    if (span === this.#marked) return;
    const [left, entered] = [this.#marked?.closest("div"), span?.closest("div")];
    if (left !== entered) {
      left?.classList.remove("current");
      entered?.classList.add("current");
    }
    this.#marked?.removeAttribute("aria-current");
    span?.setAttribute("aria-current", "true");
    this.#marked = span;
    if (!span || performance.now() - this.#scrolledAt < READER_LEAD_MS) return;
    const [word, frame] = [span.getBoundingClientRect(), this.#root.getBoundingClientRect()];
    if (word.top < frame.top || word.bottom > frame.bottom - word.height) {
      this.#root.scrollTop += word.top - frame.top - frame.height / 4;
    }
  }

  /**
   * The last paragraph, if the word belongs in it.
   * @param {Word} word
   */
  #paragraphFor(word) {
    const last = this.#words.at(-1);
    const paragraph = last?.span.parentElement;
    if (!last || !paragraph || word.start - last.end >= PARAGRAPH_PAUSE_SECONDS) return null;
    const limit = SENTENCE_END.test(last.text) ? PARAGRAPH_WORDS : 3 * PARAGRAPH_WORDS;
    return paragraph.childElementCount < limit ? paragraph : null;
  }

  /**
   * @param {number} start
   * @param {string} lang
   */
  #beginParagraph(start, lang) {
    const time = element("button", { className: "quiet figure", ariaLabel: `Go to ${clock(start)}` }, clock(start));
    time.dataset.start = String(start);
    const paragraph = element("p", { lang, dir: "auto" });
    this.#root.append(element("div", {}, time, paragraph));
    return paragraph;
  }
}
