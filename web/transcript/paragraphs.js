// A paragraph never changes once it is made. So a version of the transcript shares most of its paragraphs with the one
// before, and the view and the storage can tell what is new by identity.
import { spaceBetween, touches } from "./words.js";

/** @import {Passage} from "./timing.js" */
/** @import {Span, Times, Traits, Word} from "./words.js" */

/** @typedef {Passage & Times & Traits} Paragraph One line of text, whose words all have its speaker. */
/** @typedef {{paragraph: number, offset: number}} Position */
/** @typedef {{from: Position, to: Position}} Extent */

/**
 * @param {number} paragraph
 * @param {Span} span
 * @returns {Extent}
 */
export function extentIn(paragraph, { from, to }) {
  return { from: { paragraph, offset: from }, to: { paragraph, offset: to } };
}

/**
 * @param {Position} position
 * @returns {Extent}
 */
export function caretAt(position) {
  return { from: position, to: position };
}

/** @param {Extent} extent */
export function isCaret({ from, to }) {
  return compare(from, to) === 0;
}

/**
 * Negative if the first comes first, and 0 if they are the same.
 * @param {Position} a
 * @param {Position} b
 */
export function compare(a, b) {
  return a.paragraph - b.paragraph || a.offset - b.offset;
}

/**
 * @param {Passage} line
 * @param {Traits & {start: number}} blank What it has if it has no words.
 * @returns {Paragraph}
 */
export function paragraphOf({ text, words }, blank) {
  const { start, speaker, language, segment } = words[0] ?? blank;
  const end = words.reduce((latest, word) => Math.max(latest, word.end), start);
  const own = words.map((word) => (word.speaker === speaker ? word : { ...word, speaker }));
  return { text, words: own, start, end, speaker, language, segment };
}

/**
 * @param {Paragraph} paragraph
 * @param {number} speaker
 * @returns {Paragraph}
 */
export function spokenBy(paragraph, speaker) {
  return { ...paragraph, speaker, words: paragraph.words.map((word) => ({ ...word, speaker })) };
}

/**
 * @param {Word} word
 * @param {number} shift
 */
function shifted(word, shift) {
  return { ...word, from: word.from + shift, to: word.to + shift };
}

/**
 * @param {Passage[]} paragraphs
 * @param {string} [separator]
 * @returns {Passage}
 */
export function joined(paragraphs, separator = "\n") {
  let end = 0;
  const words = paragraphs.flatMap(({ text, words }) => {
    const shift = end;
    end += text.length + separator.length;
    return words.map((word) => shifted(word, shift));
  });
  return { text: paragraphs.map(({ text }) => text).join(separator), words };
}

/**
 * Makes one paragraph of two, of which one was cut from another speaker's. The words at the joint get one segment, or
 * else a word or two would be exported as a line of their own.
 * @param {Paragraph} first
 * @param {Paragraph} second
 */
export function fused(first, second) {
  const { text, words } = joined([first, second], spaceBetween(first.text, second.text));
  const [left, right] = [first.words.at(-1)?.segment ?? second.segment, second.segment];
  const relabelled = words.map((word) => (word.segment === right ? { ...word, segment: left } : word));
  return paragraphOf({ text, words: relabelled }, first);
}

/**
 * A paragraph for each line. It is its first word's speaker's.
 * @param {Passage} passage
 * @param {Paragraph} first The paragraph that it began with. An empty line is like the one before it, or like this one.
 */
export function divided({ text, words }, first) {
  let [from, next, blank] = [0, 0, first];
  return text.split("\n").map((line) => {
    const own = [];
    for (; words[next]?.from < from + line.length; next++) own.push(shifted(words[next], -from));
    from += line.length + 1;
    const paragraph = paragraphOf({ text: line, words: own }, blank);
    blank = { ...paragraph, start: paragraph.end };
    return paragraph;
  });
}

/**
 * Cuts a paragraph round the words that a span touches. What lies before or after them is left out if it has no words.
 * @param {Paragraph} paragraph
 * @param {Span} span
 */
export function cutRound(paragraph, { from, to }) {
  const partWith = (/** @type {(word: Word) => boolean} */ belongs) => {
    const words = paragraph.words.filter(belongs);
    if (words.length === 0) return [];
    const text = paragraph.text.slice(words[0].from, words.at(-1)?.to);
    return [paragraphOf({ text, words: words.map((word) => shifted(word, -words[0].from)) }, paragraph)];
  };
  const inside = partWith((word) => touches(word, { from, to }));
  if (inside.length === 0) return undefined;
  return { before: partWith((word) => word.to <= from), inside: inside[0], after: partWith((word) => word.from >= to) };
}

/**
 * The word that a caret is in or at the end of, or else the next one in its paragraph, or else the last.
 * @param {Paragraph} paragraph
 * @param {number} offset
 */
export function wordAt({ words }, offset) {
  return words.find((word, at) => offset <= word.to && offset !== words[at + 1]?.from) ?? words.at(-1);
}
