// How a transcript is described, in the list and in the editor.
import { clock, counted } from "../common/units.js";

/** @import {Work} from "./work.js" */

const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language", fallback: "none" });
const NAMES_THAT_CHROMIUM_LACKS = new Map([
  ["ba", "Bashkir"],
  ["bo", "Tibetan"],
]);

/** @param {string} code */
export function languageName(code) {
  try {
    return LANGUAGE_NAMES.of(code) ?? NAMES_THAT_CHROMIUM_LACKS.get(code) ?? code;
  } catch {
    return code; // A saved file may call its language anything.
  }
}

/**
 * How its transcription stands. Empty for one that was finished earlier.
 * @param {Work} work
 */
export function stateOf({ activity, outcome, summary }) {
  return activity?.label ?? (outcome || (summary.order ? "Not finished" : ""));
}

/**
 * Its language, its length and its count of words, as far as they are known.
 * @param {Work} work
 */
export function factsOf({ summary: { language, translated, duration, wordCount, order }, transcript }) {
  const spoken = translated && transcript.paragraphs[0]?.language;
  const name = language.replace(/(?<!\S)\p{Ll}/gu, (letter) => letter.toUpperCase());
  return [
    spoken && spoken !== "en" ? `${name}, from ${languageName(spoken)}` : name,
    !order && duration > 0 ? clock(duration) : "",
    wordCount > 0 ? counted(wordCount, "word") : "",
  ].filter(Boolean);
}
