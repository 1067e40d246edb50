import { caretAt, compare, cutRound, divided, fused, isCaret, joined, spokenBy } from "./paragraphs.js";
import { edited } from "./timing.js";
import { isDoubtful, touches } from "./words.js";

/** @import {Extent, Paragraph, Position} from "./paragraphs.js" */
/** @import {Room} from "./timing.js" */
/** @import {Times} from "./words.js" */

/**
 * @typedef {object} Version
 * @property {Paragraph[]} paragraphs
 * @property {Record<number, string>} names By the speaker's number.
 * @property {(Times & {speaker: number})[]} turns The diarizer's. They are dropped once a speaker is edited.
 */

/**
 * A run of edits at one place. Each is applied to the text as it was before the run, so words that are deleted and then
 * typed or pasted anew have the old words' times.
 * @typedef {object} Run
 * @property {Paragraph[]} base The paragraphs that it has made into one.
 * @property {number} head How many characters at their start are untouched.
 * @property {number} tail The same at their end.
 * @property {Position} caret
 * @property {boolean} typed Whether its last edit was.
 */

/** @typedef {{version: Version, selection: Extent}} Step */

const MAX_STEPS = 1000;

/** The text, its speakers and its history. It sends a "change" event for each new version. */
export class Transcript extends EventTarget {
  /** @type {Version} */
  version = { paragraphs: [], names: {}, turns: [] };
  duration = 0; // Of the recording, in seconds.
  /** @type {Step[]} */
  #past = [];
  /** @type {Step[]} */
  #future = [];
  /** @type {Run | undefined} */
  #run;

  get paragraphs() {
    return this.version.paragraphs;
  }

  get wordCount() {
    return this.paragraphs.reduce((sum, { words }) => sum + words.length, 0);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** @param {number} speaker */
  nameOf(speaker) {
    return speaker ? this.version.names[speaker] || `Speaker ${speaker}` : "";
  }

  /**
   * Starts afresh, with no history.
   * @param {Version} version
   */
  reset(version) {
    [this.#past, this.#future] = [[], []];
    this.#show(version);
  }

  /**
   * Adds what has been transcribed since. It joins every version, so that undoing an edit cannot take it away.
   * @param {Version} more
   */
  append(more) {
    const extended = (/** @type {Version} */ { paragraphs, names }) => ({
      paragraphs: paragraphs.concat(more.paragraphs),
      names: { ...more.names, ...names },
      turns: more.turns,
    });
    for (const step of [...this.#past, ...this.#future]) step.version = extended(step.version);
    this.#show(extended(this.version), this.#run);
  }

  /**
   * Puts a text in place of an extent, and returns the position after it. A line break starts a paragraph.
   * @param {Extent} extent
   * @param {string} text
   * @param {{typed?: boolean}} [how] What is typed in one run is one step of the history.
   * @returns {Position}
   */
  replace(extent, text, { typed = false } = {}) {
    const { from, to } = extent;
    const covered = this.paragraphs.slice(from.paragraph, to.paragraph + 1);
    const [head, tail] = [from.offset, this.paragraphs[to.paragraph].text.length - to.offset];
    const lines = text.split("\n");
    const caret = {
      paragraph: from.paragraph + lines.length - 1,
      offset: (lines.length === 1 ? head : 0) + lines[lines.length - 1].length,
    };
    const result = covered[0].text.slice(0, head) + text + this.paragraphs[to.paragraph].text.slice(to.offset);

    const earlier = covered.length === 1 ? this.#runAt(extent) : undefined;
    const run = earlier
      ? { ...earlier, head: Math.min(head, earlier.head), tail: Math.min(tail, earlier.tail), caret, typed }
      : { base: covered, head, tail, caret, typed };
    const passage = joined(run.base);
    const edit = {
      from: run.head,
      to: passage.text.length - run.tail,
      text: result.slice(run.head, result.length - run.tail),
    };
    const made = divided(edited(passage, [edit], this.#room(run.base, from.paragraph, to.paragraph)), run.base[0]);

    if (!(earlier?.typed && typed)) this.#remember(extent);
    const paragraphs = this.paragraphs.slice(0, from.paragraph).concat(made, this.paragraphs.slice(to.paragraph + 1));
    const movesWords = new Set([...covered, ...made].map(({ speaker }) => speaker)).size > 1;
    this.#show({ ...this.version, paragraphs, ...(movesWords && { turns: [] }) }, lines.length === 1 ? run : undefined);
    return caret;
  }

  /**
   * @param {Extent[]} extents In order, and each within a paragraph. There is at least one.
   * @param {string} text One line.
   */
  replaceAll(extents, text) {
    const paragraphs = [...this.paragraphs];
    for (const [index, own] of Map.groupBy(extents, ({ from }) => from.paragraph)) {
      const edits = own.map(({ from, to }) => ({ from: from.offset, to: to.offset, text }));
      const old = paragraphs[index];
      [paragraphs[index]] = divided(edited(old, edits, this.#room([old], index, index)), old);
    }
    this.#commit({ paragraphs }, extents[0]);
  }

  /**
   * Clears the doubt from the words that an extent touches.
   * @param {Extent} extent
   */
  confirm(extent) {
    const paragraphs = this.paragraphs.map((paragraph, index) => {
      const span = spanOf(extent, index);
      if (!span || !paragraph.words.some((word) => touches(word, span) && isDoubtful(word))) return paragraph;
      const words = paragraph.words.map((word) =>
        touches(word, span) ? { ...word, probability: 1, mismatch: undefined } : word,
      );
      return { ...paragraph, words };
    });
    if (this.#differsFrom(paragraphs)) this.#commit({ paragraphs }, extent);
  }

  /**
   * Gives a speaker the words that an extent touches, or all of a caret's paragraph. Words that are cut from either end
   * of a paragraph join the one beside them if it is that speaker's. Returns the selection that follows.
   * @param {Extent} extent
   * @param {number} speaker
   * @returns {Extent}
   */
  assign(extent, speaker) {
    let selection = extent;
    /** @type {Paragraph[]} */
    const paragraphs = [];
    let isLastCut = false;
    const add = (/** @type {Paragraph} */ paragraph, isCut = false) => {
      const last = paragraphs.at(-1);
      const joins = (isCut || isLastCut) && last?.speaker === speaker && paragraph.speaker === speaker;
      if (joins) paragraphs[paragraphs.length - 1] = fused(last, paragraph);
      else paragraphs.push(paragraph);
      isLastCut = isCut;
    };
    for (const [index, paragraph] of this.paragraphs.entries()) {
      const span = paragraph.speaker !== speaker && spanOf(extent, index);
      const parts = span && !isCaret(extent) && cutRound(paragraph, span);
      if (!parts) {
        add(span && isCaret(extent) ? spokenBy(paragraph, speaker) : paragraph);
        continue;
      }
      for (const part of parts.before) add(part);
      add(spokenBy(parts.inside, speaker), parts.before.length + parts.after.length > 0);
      const last = paragraphs.length - 1;
      selection = caretAt({ paragraph: last, offset: paragraphs[last].text.length });
      for (const part of parts.after) add(part);
    }
    if (this.#differsFrom(paragraphs)) this.#commit({ paragraphs, turns: [] }, extent);
    return selection;
  }

  /**
   * @param {number} speaker
   * @param {string} name Empty for a speaker who goes by number.
   * @param {Extent} selection To come back to on undoing.
   */
  rename(speaker, name, selection) {
    this.#commit({ names: { ...this.version.names, [speaker]: name } }, selection);
  }

  /**
   * @param {number} speaker
   * @param {number} into
   * @param {Extent} selection To come back to on undoing.
   */
  merge(speaker, into, selection) {
    const paragraphs = this.paragraphs.map((own) => (own.speaker === speaker ? spokenBy(own, into) : own));
    const { [speaker]: name, ...names } = this.version.names;
    if (name) names[into] ||= name;
    this.#commit({ paragraphs, names, turns: [] }, selection);
  }

  /** Both return the selection to show, if there was a step to take. */
  undo() {
    return this.#travel(this.#past, this.#future);
  }

  redo() {
    return this.#travel(this.#future, this.#past);
  }

  /**
   * @param {Step[]} source
   * @param {Step[]} destination
   */
  #travel(source, destination) {
    const step = source.pop();
    if (!step) return undefined;
    const caret = this.#run?.caret ?? step.selection.from;
    destination.push({ version: this.version, selection: caretAt(caret) });
    this.#show(step.version);
    return step.selection;
  }

  /**
   * A command that changes nothing must not become a step, since undoing that would seem to fail.
   * @param {Paragraph[]} paragraphs
   */
  #differsFrom(paragraphs) {
    return paragraphs.some((paragraph, at) => paragraph !== this.paragraphs[at]);
  }

  /** @param {Extent} extent */
  #runAt({ from, to }) {
    return this.#run && compare(from, this.#run.caret) <= 0 && compare(this.#run.caret, to) <= 0
      ? this.#run
      : undefined;
  }

  /**
   * @param {Paragraph[]} base
   * @param {number} first The index of the first paragraph that stands for them now.
   * @param {number} last
   * @returns {Room}
   */
  #room(base, first, last) {
    const start = base[0].words.length > 0 ? (this.paragraphs[first - 1]?.end ?? 0) : base[0].start;
    const next = this.paragraphs.slice(last + 1).find(({ words }) => words.length > 0);
    return { start, end: next?.start ?? this.duration, traits: base[0] };
  }

  /** @param {Extent} selection */
  #remember(selection) {
    this.#past = [...this.#past.slice(1 - MAX_STEPS), { version: this.version, selection }];
    this.#future = [];
  }

  /**
   * @param {Partial<Version>} changes
   * @param {Extent} selection
   */
  #commit(changes, selection) {
    this.#remember(selection);
    this.#show({ ...this.version, ...changes });
  }

  /**
   * @param {Version} version
   * @param {Run} [run] The one that goes on.
   */
  #show(version, run) {
    [this.version, this.#run] = [version, run];
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * The part of a paragraph that an extent covers, if any.
 * @param {Extent} extent
 * @param {number} index
 */
function spanOf({ from, to }, index) {
  if (index < from.paragraph || index > to.paragraph) return undefined;
  return { from: index === from.paragraph ? from.offset : 0, to: index === to.paragraph ? to.offset : Infinity };
}
