// What a word is, and how a text divides into words.

/** @typedef {{from: number, to: number}} Span Offsets into a text, in UTF-16 code units. */
/** @typedef {{start: number, end: number}} Times Seconds into the recording. */

/**
 * What a word has from its segment. A new word takes these from its neighbour.
 * @typedef {object} Traits
 * @property {number} speaker From 1, or 0 for nobody.
 * @property {string} language An ISO code, or empty.
 * @property {number} segment That segment's start, which tells it from the segments beside it.
 */

/** @typedef {Span & Times & Traits & {probability: number, overlapped?: boolean, mismatch?: string}} Word */

const DOUBTFUL_BELOW = 0.5;
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}\u3001-\u303f\uff00-\uff65]/u;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** @param {Word} word */
export function isDoubtful({ probability, mismatch }) {
  return probability < DOUBTFUL_BELOW || Boolean(mismatch);
}

/**
 * @param {Span} a
 * @param {Span} b
 */
export function touches(a, b) {
  return a.to > b.from && a.from < b.to;
}

/**
 * What must go between two texts to keep their words apart. Chinese, Thai and the like need no space.
 * @param {string} before
 * @param {string} after
 */
export function spaceBetween(before, after) {
  const joint = before.slice(-1) + after.slice(0, 1);
  return /^\S\S$/.test(joint) && !UNSPACED.test(joint) ? " " : "";
}

/**
 * The words in a part of a text, each with its punctuation.
 * @param {string} text
 * @param {Span} part
 * @returns {Span[]}
 */
export function wordSpans(text, { from, to }) {
  return [...text.slice(from, to).matchAll(/\S+/g)].flatMap(({ 0: run, index }) => {
    const inner = UNSPACED.test(run) ? [...segmenter.segment(run)].filter((piece) => piece.isWordLike).slice(1) : [];
    const cuts = [0, ...inner.map((piece) => piece.index), run.length].map((cut) => from + index + cut);
    return cuts.slice(1).map((end, at) => ({ from: cuts[at], to: end }));
  });
}

/**
 * A word's letters and digits, so that it is recognised after a change of case or punctuation.
 * @param {string} word
 */
export function spellingOf(word) {
  return word.toLowerCase().replace(/\p{P}/gu, "") || word;
}
