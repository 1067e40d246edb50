// Gives the words of an edited text their times. A word that stays keeps its own, a correction takes those of what it
// replaces, and an insertion goes into the pause beside it or else shares a neighbour's. Words that are left with too
// little time then spread out.
import { commonItems, withoutChanceMatches } from "./diff.js";
import { spellingOf, wordSpans } from "./words.js";

/** @import {Span, Times, Traits, Word} from "./words.js" */
/** @typedef {{text: string, words: Word[]}} Passage Paragraphs, with a line break between each two. */
/** @typedef {Span & {text: string}} Edit */
/** @typedef {Times & {traits: Traits}} Room The time that a passage may fill, and the traits of a word alone in it. */

const SECONDS_PER_CHARACTER = 0.07;
const HURRIED_SECONDS_PER_CHARACTER = 0.025; // With less, a new word spreads into the pauses beside it.
const LEAST_SECONDS_PER_CHARACTER = 0.01; // With less even then, it takes from the words beside it.
const LONGEST_WORD_SECONDS = 3;
const SENTENCE_END = /\p{Sentence_Terminal}\p{P}*$/u;

/** @param {string} text */
export function endsSentence(text) {
  return SENTENCE_END.test(text);
}

/**
 * @param {Passage} passage
 * @param {Edit[]} edits In order and apart, with offsets into the passage's text.
 * @param {Room} room
 * @returns {Passage}
 */
export function edited(passage, edits, room) {
  const pieces = edits.map((edit, at) => passage.text.slice(edits[at - 1]?.to ?? 0, edit.from) + edit.text);
  const text = pieces.join("") + passage.text.slice(edits.at(-1)?.to ?? 0);
  const isSpace = (/** @type {number} */ offset) => !/\S/.test(text[offset] ?? "");
  const timer = new WordTimer(passage.text, text, room);

  /** @type {Word[]} */
  let touched = [];
  let [next, shift] = [0, 0];
  for (const word of passage.words) {
    for (; edits[next]?.to <= word.from; next++) shift += edits[next].text.length - (edits[next].to - edits[next].from);
    const moved = { ...word, from: word.from + shift, to: word.to + shift };
    const grewAtStart = edits[next - 1]?.to === word.from && !isSpace(moved.from - 1);
    const grewAtEnd = edits[next]?.from === word.to && !isSpace(moved.to);
    if (edits[next]?.from < word.to || grewAtStart || grewAtEnd) {
      touched.push(word);
    } else {
      timer.rewrite(touched, { was: word, is: moved });
      touched = [];
    }
  }
  timer.rewrite(touched);
  timer.spreadHurriedWords();
  return { text, words: timer.words };
}

/**
 * Shares out the time of some words among others by their lengths, leaving the pauses where they are.
 * @param {(Span & Times & Traits)[]} sources
 * @param {Span[]} spans
 * @returns {Word[]}
 */
export function sharedOut(sources, spans) {
  if (sources.length === spans.length) return spans.map((span, at) => typedWord(span, sources[at], sources[at]));
  return sharedByLength(sources, spans);
}

/**
 * @param {(Span & Times & Traits)[]} sources
 * @param {Span[]} spans
 * @returns {Word[]}
 */
function sharedByLength(sources, spans) {
  // Places are in characters of one list times all those of the other, so that they are whole and compare exactly.
  const [sourceUnit, spanUnit] = [lengthOf(spans), lengthOf(sources)];
  let [index, passed, place] = [0, 0, 0];
  const size = () => lengthOf([sources[index]]) * sourceUnit;
  const time = () => sources[index].start + ((sources[index].end - sources[index].start) * (place - passed)) / size();
  return spans.map((span) => {
    for (; passed + size() <= place; index++) passed += size();
    const [first, start] = [sources[index], time()];
    place += lengthOf([span]) * spanUnit;
    for (; passed + size() < place; index++) passed += size();
    const end = Math.min(time(), Math.max(first.end, start + LONGEST_WORD_SECONDS));
    return typedWord(span, { start, end: Math.max(start, end) }, first);
  });
}

/** @param {Span[]} spans */
function lengthOf(spans) {
  return spans.reduce((sum, { from, to }) => sum + to - from, 0);
}

/** @param {Times[]} words */
function secondsOf(words) {
  return words.reduce((sum, { start, end }) => sum + end - start, 0);
}

/**
 * Copies of some words that have grown into the pauses after and before them, as far as it takes to say them.
 * @param {Word[]} words
 * @param {Times} bounds
 */
function widened(words, bounds) {
  let missing = SECONDS_PER_CHARACTER * lengthOf(words) - secondsOf(words);
  const take = (/** @type {number} */ pause) => {
    const seconds = Math.max(0, Math.min(pause, missing));
    missing -= seconds;
    return seconds;
  };
  const grown = words.map((word, at) => {
    return { ...word, end: word.end + take((words[at + 1]?.start ?? bounds.end) - word.end) };
  });
  grown[0].start -= take(grown[0].start - bounds.start);
  return grown;
}

/**
 * @param {Span} span
 * @param {Times} times
 * @param {Traits & {overlapped?: boolean}} source
 * @returns {Word}
 */
function typedWord({ from, to }, { start, end }, { speaker, language, segment, overlapped }) {
  return { from, to, start, end, speaker, language, segment, overlapped, probability: 1 };
}

/**
 * Some words, with `undefined` for the line break before each that starts a line.
 * @template {Span} T
 * @param {string} text
 * @param {T[]} words
 * @param {Span | undefined} following The next word, of which only the break is listed.
 */
function withBreaks(text, words, following) {
  const breakBefore = (/** @type {Span} */ { from }) => {
    while (text[from - 1] === " ") from--;
    return text[from - 1] === "\n" ? [undefined] : [];
  };
  return [...words.flatMap((word) => [...breakBefore(word), word]), ...(following ? breakBefore(following) : [])];
}

/** Builds the words of the new text from left to right. */
class WordTimer {
  /** @type {Word[]} */
  words = [];
  /** @type {Set<Word>} The words whose times are not the recogniser's. */
  #retimed = new Set();
  #oldText;
  #text;
  #room;

  /**
   * @param {string} oldText
   * @param {string} text
   * @param {Room} room
   */
  constructor(oldText, text, room) {
    this.#oldText = oldText;
    this.#text = text;
    this.#room = room;
  }

  /**
   * Adds the text that has taken the place of some words. Those of them that are still there keep their times, as when
   * a corrected paragraph is pasted over the old one. Line breaks are matched too, so that no time crosses one.
   * @param {Word[]} touched
   * @param {{was: Word, is: Word}} [following] The untouched word after them. It is added too.
   */
  rewrite(touched, following) {
    const part = { from: this.words.at(-1)?.to ?? 0, to: following?.is.from ?? this.#text.length };
    const spans = wordSpans(this.#text, part);
    if (spans.length === 0) return this.#add([], following?.is);

    const old = withBreaks(this.#oldText, touched, following?.was);
    const now = withBreaks(this.#text, spans, following?.is);
    const before = old.map((word) => (word ? this.#oldText.slice(word.from, word.to) : "\n"));
    const after = now.map((span) => (span ? this.#text.slice(span.from, span.to) : "\n"));
    const end = following?.is.start ?? this.#room.end;
    let [oldAt, nowAt] = [0, 0];
    const common = commonItems(before.map(spellingOf), after.map(spellingOf));
    for (const [x, y] of withoutChanceMatches(common, [old.length, now.length], (at) => !old[at])) {
      const [word, span] = [old[x], now[y]];
      const kept = word && span && (before[x] === after[y] ? { ...word, ...span } : typedWord(span, word, word));
      this.#replace(old.slice(oldAt, x), now.slice(nowAt, y), kept, (word ?? old[x + 1])?.start ?? end);
      [oldAt, nowAt] = [x + 1, y + 1];
    }
    this.#replace(old.slice(oldAt), now.slice(nowAt), following?.is, end);
  }

  /** Where a retimed word has too little time, the run of such words that it is in shares out what it can get. */
  spreadHurriedWords() {
    const { words } = this;
    for (let first = 0, end = 1; first < words.length; first = end++) {
      if (!this.#retimed.has(words[first])) continue;
      while (this.#retimed.has(words[end]) && this.#continuesLine(end)) end++;
      const isHurried = (/** @type {Word} */ word) =>
        secondsOf([word]) < HURRIED_SECONDS_PER_CHARACTER * lengthOf([word]);
      if (words.slice(first, end).some(isHurried)) this.#spread(first, end);
    }
  }

  /**
   * @param {number} first The index of a run's first word.
   * @param {number} end The index after its last.
   */
  #spread(first, end) {
    const [previous, next] = [this.words[first - 1], this.words[end]];
    const bounds = { start: previous?.end ?? this.#room.start, end: next?.start ?? this.#room.end };
    const run = widened(this.words.slice(first, end), bounds);
    if (secondsOf(run) < LEAST_SECONDS_PER_CHARACTER * lengthOf(run)) {
      if (this.#continuesLine(end)) run.push(next);
      if (this.#continuesLine(first)) run.unshift(this.words[--first]);
    }
    // Each source is as long as its milliseconds, so that every character gets the same time.
    const sources = run.map((word) => ({ ...word, from: 0, to: Math.max(1, Math.round(1000 * secondsOf([word]))) }));
    for (const [at, { start, end }] of sharedByLength(sources, run).entries()) {
      Object.assign(this.words[first + at], { start, end });
    }
  }

  /**
   * Whether there is a word at an index, and it is on the line of the one before.
   * @param {number} index
   */
  #continuesLine(index) {
    return index > 0 && index < this.words.length && !this.#endsLine(this.words[index - 1], this.words[index]);
  }

  /**
   * @param {Span} first
   * @param {Span} second
   */
  #endsLine(first, second) {
    return this.#text.slice(first.to, second.from).includes("\n");
  }

  /**
   * @param {(Word | undefined)[]} old
   * @param {(Span | undefined)[]} now
   * @param {Word | undefined} following
   * @param {number} latest When the next word starts.
   */
  #replace(old, now, following, latest) {
    const [words, spans] = [old.filter((word) => word !== undefined), now.filter((span) => span !== undefined)];
    if (words.length === 0 && spans.length > 0) this.#insert(spans, following, latest);
    else this.#add(sharedOut(words, spans), following);
  }

  /**
   * @param {Span[]} spans
   * @param {Word | undefined} following
   * @param {number} latest
   */
  #insert(spans, following, latest) {
    const previous = this.words.at(-1);
    const leads = following && (!previous || this.#isBreak(previous, spans[0]));
    const neighbour = leads ? following : previous;
    const earliest = previous?.end ?? this.#room.start;
    const wanted = SECONDS_PER_CHARACTER * lengthOf(spans);
    const seconds = Math.max(0, Math.min(wanted, latest - earliest));
    const start = leads ? latest - seconds : earliest;
    const whole = { from: 0, to: 1, start, end: start + seconds };
    if (!neighbour || seconds >= wanted / 2) {
      return this.#add(sharedOut([typedWord(whole, whole, neighbour ?? this.#room.traits)], spans), following);
    }

    // The pause is too short, so the neighbour gives up a part of its time.
    const times = { start: Math.min(start, neighbour.start), end: Math.max(whole.end, neighbour.end) };
    const shared = sharedOut([{ ...neighbour, ...times }], leads ? [...spans, neighbour] : [neighbour, ...spans]);
    const [left] = shared.splice(leads ? -1 : 0, 1);
    Object.assign(neighbour, { start: left.start, end: left.end });
    this.#retimed.add(neighbour);
    this.#add(shared, following);
  }

  /**
   * Whether a sentence or a paragraph ends between two words.
   * @param {Span} first
   * @param {Span} second
   */
  #isBreak(first, second) {
    return endsSentence(this.#text.slice(first.from, first.to)) || this.#endsLine(first, second);
  }

  /**
   * @param {Word[]} words
   * @param {Word | undefined} following
   */
  #add(words, following) {
    for (const word of words) {
      this.words.push(word);
      this.#retimed.add(word);
    }
    if (following) this.words.push(following);
  }
}
