// Turns what the user types into edits of the transcript. The browser says what each key would replace, so the
// system's own habits hold, but the change is made in the transcript and drawn from there.
import { caretAt, compare, extentIn, isCaret } from "../transcript/paragraphs.js";
import { spaceBetween } from "../transcript/words.js";
import { current } from "./current.js";
import * as text from "./text.js";

/** @import {Extent} from "../transcript/paragraphs.js" */

const FROM_ELSEWHERE = /Paste|Cut|Drop|Drag|Yank/; // Each of these is a step of its own in the history.

/**
 * @param {Extent} extent
 * @param {string} replacement
 * @param {{typed?: boolean}} [how]
 */
function replace(extent, replacement, how) {
  const isIdle = !replacement && isCaret(extent);
  const caret = isIdle ? extent.from : current.transcript.replace(extent, replacement, how);
  text.select(caretAt(caret));
}

/** @param {Extent} extent */
function textRound({ from, to }) {
  const { paragraphs } = current.transcript;
  return [paragraphs[from.paragraph].text.slice(0, from.offset), paragraphs[to.paragraph].text.slice(to.offset)];
}

/**
 * A paragraph's break takes the place of the spaces there.
 * @param {Extent} extent
 */
function split({ from, to }) {
  const [before, after] = textRound({ from, to });
  const spaces = after.length - after.trimStart().length;
  replace({ from: { ...from, offset: before.trimEnd().length }, to: { ...to, offset: to.offset + spaces } }, "\n");
}

/**
 * Deleting only a paragraph's break leaves a space, since it would otherwise make one word of two.
 * @param {Extent} extent
 * @param {boolean} typed
 */
function erase(extent, typed) {
  const [before, after] = textRound(extent);
  const { from, to } = extent;
  const startsAtEnd = before === current.transcript.paragraphs[from.paragraph].text;
  const isBreak = startsAtEnd && to.paragraph === from.paragraph + 1 && to.offset === 0;
  replace(extent, isBreak ? spaceBetween(before, after) : "", { typed: typed && !isBreak });
}

/**
 * A triple click also selects the paragraph's break, but typing over it is not meant to join the next paragraph.
 * @param {Extent} extent
 * @returns {Extent}
 */
function withoutLastBreak({ from, to }) {
  if (from.offset > 0 || to.offset > 0 || from.paragraph === to.paragraph) return { from, to };
  const paragraph = to.paragraph - 1;
  return { from, to: { paragraph, offset: current.transcript.paragraphs[paragraph].text.length } };
}

/**
 * Any run of line breaks is one, and tabs and other control characters are spaces.
 * @param {string} pasted
 */
function cleaned(pasted) {
  const lines = pasted.split(/[\n\r\u2028\u2029]+/).map((line) => line.replace(/\p{Cc}/gu, " "));
  const isInner = (/** @type {number} */ at) => at > 0 && at < lines.length - 1;
  return lines.filter((line, at) => line.trim() || !isInner(at)).join("\n");
}

/** @param {"undo" | "redo"} direction */
export function travel(direction) {
  const selection = current.transcript[direction]();
  if (selection) text.select(selection);
}

/** @param {InputEvent} event */
function intercept(event) {
  if (event.isComposing || !event.cancelable) return;
  event.preventDefault();
  const type = event.inputType;
  const [target] = event.getTargetRanges();
  const extent = target ? text.extentOf(target) : text.selection();
  const typed = !FROM_ELSEWHERE.test(type);
  const inserted = cleaned(event.data ?? event.dataTransfer?.getData("text/plain") ?? "");
  if (type === "historyUndo" || type === "historyRedo") travel(type === "historyUndo" ? "undo" : "redo");
  else if (type === "insertParagraph" || type === "insertLineBreak") split(extent);
  else if (type.startsWith("delete")) erase(extent, typed);
  else if (!type.startsWith("insert") || !inserted) return;
  else replace(inserted.endsWith("\n") ? extent : withoutLastBreak(extent), inserted, { typed });
}

/**
 * An input method writes into the page itself and cannot be stopped, so its work is read back once it is done.
 * @param {number} paragraph
 */
function readBack(paragraph) {
  const selection = text.selection();
  const { paragraphs } = current.transcript;
  if (text.root.childElementCount !== paragraphs.length) {
    text.redraw();
    return text.select(selection);
  }
  const [old, now] = [paragraphs[paragraph].text, cleaned(text.root.children[paragraph].textContent)];
  if (old === now) return;

  // Where repeated letters leave it open what is new, the caret decides.
  const caret = selection.to.paragraph === paragraph ? selection.to.offset : 0;
  let [head, tail] = [0, 0];
  while (tail < Math.min(old.length, now.length - caret) && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  while (head < Math.min(old.length, now.length) - tail && old[head] === now[head]) head++;
  const extent = extentIn(paragraph, { from: head, to: old.length - tail });
  current.transcript.replace(extent, now.slice(head, now.length - tail), { typed: true });
  if (compare(text.selection().to, selection.to) !== 0) text.select(selection);
}

text.root.addEventListener("beforeinput", intercept);
text.root.addEventListener("input", (event) => {
  if (event instanceof InputEvent && !event.isComposing) readBack(text.selection().to.paragraph);
});
text.root.addEventListener("compositionstart", () => {
  const extent = text.selection(); // Left to the browser, paragraphs would be joined behind the transcript's back.
  if (extent.from.paragraph !== extent.to.paragraph) replace(withoutLastBreak(extent), "", { typed: true });
  text.root.addEventListener("compositionend", () => readBack(extent.from.paragraph), { once: true });
});
text.root.addEventListener("dragstart", (event) => event.preventDefault());
