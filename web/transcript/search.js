// Finds text, doubtful words and the word being said.
import { compare, extentIn } from "./paragraphs.js";
import { isDoubtful } from "./words.js";

/** @import {Extent, Paragraph, Position} from "./paragraphs.js" */

const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;

/**
 * A space stands for any run of spaces, and a straight apostrophe for a curly one too.
 * @param {Paragraph[]} paragraphs
 * @param {{text: string, matchCase: boolean, wholeWords: boolean}} query
 */
export function matchesIn(paragraphs, { text, matchCase, wholeWords }) {
  if (!text) return [];
  const literal = text
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/\s+/g, "\\s+")
    .replaceAll("'", "['’]");
  const pattern = new RegExp(wholeWords ? `(?<!${LETTER})${literal}(?!${LETTER})` : literal, matchCase ? "gu" : "giu");
  return paragraphs.flatMap((paragraph, at) =>
    [...paragraph.text.matchAll(pattern)].map(({ 0: match, index }) =>
      extentIn(at, { from: index, to: index + match.length }),
    ),
  );
}

/** @param {Paragraph[]} paragraphs */
export function doubtsIn(paragraphs) {
  return paragraphs.flatMap(({ words }, at) => words.filter(isDoubtful).map((word) => extentIn(at, word)));
}

/**
 * The first extent after a selection, or the last before it. It goes round at the ends.
 * @param {Extent[]} extents In order.
 * @param {Extent} selection
 * @param {1 | -1} direction
 * @returns {Extent | undefined}
 */
export function beside(extents, selection, direction) {
  if (direction > 0) return extents.find(({ from }) => compare(from, selection.to) >= 0) ?? extents[0];
  return extents.findLast(({ to }) => compare(to, selection.from) <= 0) ?? extents.at(-1);
}

/**
 * The last word that has begun. Where speakers overlap, the paragraph with the caret goes first.
 * @param {Paragraph[]} paragraphs
 * @param {number} seconds
 * @param {Position} caret
 */
export function spokenAt(paragraphs, seconds, caret) {
  const hasBegun = (/** @type {Paragraph} */ { start, words }) => start <= seconds && words.length > 0;
  const goesOn = (/** @type {Paragraph} */ paragraph) => paragraph && hasBegun(paragraph) && seconds < paragraph.end;
  let index = goesOn(paragraphs[caret.paragraph]) ? caret.paragraph : paragraphs.findLastIndex(goesOn);
  if (index < 0) index = paragraphs.findLastIndex(hasBegun);
  const word = paragraphs[index]?.words.findLast(({ start }) => start <= seconds);
  return word && extentIn(index, word);
}
