// Goes through the words that the recogniser was unsure of.
import { byId, setText } from "../common/dom.js";
import { extentIn, isCaret, wordAt } from "../transcript/paragraphs.js";
import { beside, doubtsIn } from "../transcript/search.js";
import { current } from "./current.js";
import { seekToCaret } from "./playback.js";
import * as text from "./text.js";

/**
 * Selects the word without the punctuation round it, so that typing corrects just the word.
 * @param {1 | -1} direction
 */
export function goToDoubt(direction) {
  const { paragraphs } = current.transcript;
  const doubt = beside(doubtsIn(paragraphs), text.selection(), direction);
  if (!doubt) return;
  const { paragraph, offset } = doubt.from;
  const word = paragraphs[paragraph].text.slice(offset, doubt.to.offset);
  const { 0: bare, index } = word.match(/\P{P}(?:.*\P{P})?/u) ?? { 0: word, index: 0 };
  const from = offset + (index ?? 0);
  text.focus();
  text.select(extentIn(paragraph, { from, to: from + bare.length }));
  seekToCaret();
}

/** Accepts the selected words, or the one at the caret, and goes on to the next. */
export function acceptWord() {
  const selection = text.selection();
  const { paragraph, offset } = selection.from;
  const word = wordAt(current.transcript.paragraphs[paragraph], offset);
  const extent = word && isCaret(selection) ? extentIn(paragraph, word) : selection;
  current.transcript.confirm(extent);
  text.select(extent);
  goToDoubt(1);
}

current.addEventListener("edit", () => {
  const count = doubtsIn(current.transcript.paragraphs).length;
  setText(byId("doubts-count", HTMLElement), count > 0 ? `${count.toLocaleString("en")} doubtful` : "No doubts");
  for (const button of byId("doubts", HTMLElement).querySelectorAll("button")) button.disabled = count === 0;
});
