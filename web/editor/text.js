// Shows the paragraphs in one editable element, and translates between its selection and the transcript's positions.
// A paragraph is a single text node, and its time and speaker are drawn by the style sheet. So the caret and an input
// method meet nothing but text, and hours of speech are only some thousand nodes.
import { byId, element } from "../common/dom.js";
import { clock } from "../common/units.js";
import { extentIn, isCaret } from "../transcript/paragraphs.js";
import { current } from "./current.js";

/** @import {Extent, Paragraph, Position} from "../transcript/paragraphs.js" */

const SPEAKER_COLOURS = 6;

export const scroller = byId("transcript-scroller", HTMLElement);
export const root = byId("transcript", HTMLElement);

/** @type {Paragraph[]} */
let shown = [];
let shownNames = current.transcript.version.names;
/** The selection while the focus is elsewhere, as in the search box. */
let keptSelection = extentIn(0, { from: 0, to: 0 });

/**
 * @param {Element} row
 * @param {Paragraph} paragraph
 */
function drawRow(row, { text, start, speaker, language }) {
  const line = row.querySelector("p") ?? row.appendChild(element("p", { dir: "auto" }));
  line.lang = current.work?.summary.translated ? "en" : language;
  line.dataset.time = clock(start);
  // The text node stays if it can, so that input methods and screen readers keep their place.
  const node = line.firstChild;
  if (!text || !(node instanceof Text) || node.nextSibling) line.replaceChildren(text || element("br", {}));
  else if (node.data !== text) node.data = text;
  drawSpeaker(row, speaker);
  return row;
}

/**
 * The class that gives a speaker's colour.
 * @param {number} speaker
 */
export function classOf(speaker) {
  return speaker ? `speaker-${(speaker - 1) % SPEAKER_COLOURS}` : "";
}

/**
 * @param {Element} row
 * @param {number} speaker
 */
function drawSpeaker(row, speaker) {
  row.className = classOf(speaker);
  row.setAttribute("data-speaker", current.transcript.nameOf(speaker));
}

/** Draws only the paragraphs that are new. */
function draw() {
  const { paragraphs, names } = current.transcript.version;
  let [head, oldEnd, newEnd] = [0, shown.length, paragraphs.length];
  while (head < oldEnd && shown[head] === paragraphs[head]) head++;
  while (head < Math.min(oldEnd, newEnd) && shown[oldEnd - 1] === paragraphs[newEnd - 1])
    [oldEnd, newEnd] = [oldEnd - 1, newEnd - 1];

  const rows = Array.from({ length: oldEnd - head }, (_, at) => root.children[head + at]);
  const [added, following] = [new DocumentFragment(), root.children.item(oldEnd)];
  for (let at = head; at < Math.max(oldEnd, newEnd); at++) {
    if (at >= newEnd) rows[at - head].remove();
    else if (at >= oldEnd) added.append(drawRow(element("div", {}), paragraphs[at]));
    else if (shown[at] !== paragraphs[at]) drawRow(rows[at - head], paragraphs[at]);
  }
  root.insertBefore(added, following);
  if (names !== shownNames) [...root.children].forEach((row, at) => drawSpeaker(row, paragraphs[at].speaker));
  [shown, shownNames] = [paragraphs, names];
  const isEditable = String(paragraphs.length > 0);
  if (root.contentEditable !== isEditable) root.contentEditable = isEditable;
}

/** Draws everything anew, for when the browser has changed the text's structure by itself. */
export function redraw() {
  shown = [];
  root.replaceChildren();
  draw();
}

/**
 * The index of the paragraph that a node is in, or -1.
 * @param {Node} node
 */
export function paragraphAt(node) {
  const row = (node instanceof Element ? node : node.parentElement)?.closest("#transcript > div");
  return row ? Array.prototype.indexOf.call(root.children, row) : -1;
}

/**
 * @param {Node} node
 * @param {number} offset
 * @returns {Position}
 */
function positionOf(node, offset) {
  if (node === root) return clamped({ paragraph: offset, offset: 0 });
  const paragraph = paragraphAt(node);
  if (paragraph < 0) return { paragraph: 0, offset: 0 };
  const before = new Range();
  before.setStart(root.children[paragraph], 0);
  before.setEnd(node, offset);
  return { paragraph, offset: before.toString().length };
}

/**
 * @param {Position} position
 * @returns {Position}
 */
function clamped({ paragraph, offset }) {
  if (paragraph < shown.length) return { paragraph, offset: Math.min(offset, shown[paragraph].text.length) };
  return { paragraph: Math.max(0, shown.length - 1), offset: shown.at(-1)?.text.length ?? 0 };
}

/**
 * @param {AbstractRange} range
 * @returns {Extent}
 */
export function extentOf(range) {
  return {
    from: positionOf(range.startContainer, range.startOffset),
    to: positionOf(range.endContainer, range.endOffset),
  };
}

/**
 * @param {Extent} extent
 * @returns {StaticRangeInit}
 */
export function boundsOf({ from, to }) {
  const [start, end] = [from, to].map(({ paragraph, offset }) => {
    const line = root.children[paragraph]?.firstChild ?? root;
    const text = line.firstChild;
    return text instanceof Text ? { node: text, offset: Math.min(offset, text.length) } : { node: line, offset: 0 };
  });
  return { startContainer: start.node, startOffset: start.offset, endContainer: end.node, endOffset: end.offset };
}

/**
 * Where an extent's first line is in the window.
 * @param {Extent} extent
 */
export function boxOf(extent) {
  const { startContainer, startOffset, endContainer, endOffset } = boundsOf(extent);
  const range = new Range();
  range.setStart(startContainer, startOffset);
  range.setEnd(endContainer, endOffset);
  return range.getClientRects()[0] ?? (root.children[extent.from.paragraph] ?? root).getBoundingClientRect();
}

/**
 * Scrolls to an extent, unless it is in sight.
 * @param {Extent} extent
 */
export function reveal(extent) {
  const [box, frame] = [boxOf(extent), scroller.getBoundingClientRect()];
  if (box.top < frame.top || box.bottom > frame.bottom) scroller.scrollTop += box.top - frame.top - frame.height / 3;
}

export function selection() {
  const live = getSelection();
  const range = live?.rangeCount ? live.getRangeAt(0) : undefined;
  if (range && document.activeElement === root && root.contains(range.commonAncestorContainer)) return extentOf(range);
  return { from: clamped(keptSelection.from), to: clamped(keptSelection.to) };
}

/**
 * Selects an extent and scrolls to it. The focus stays where it is.
 * @param {Extent} extent
 */
export function select({ from, to }) {
  keptSelection = { from: clamped(from), to: clamped(to) };
  if (document.activeElement === root) showSelection(keptSelection);
  reveal(keptSelection);
}

/** @param {Extent} extent */
function showSelection(extent) {
  const { startContainer, startOffset, endContainer, endOffset } = boundsOf(extent);
  getSelection()?.setBaseAndExtent(startContainer, startOffset, endContainer, endOffset);
}

export function focus() {
  root.focus({ preventScroll: true });
}

/** The selected text, as far as its first paragraph goes. */
export function selectedText() {
  const { from, to } = selection();
  if (isCaret({ from, to })) return "";
  return shown[from.paragraph].text.slice(from.offset, from.paragraph === to.paragraph ? to.offset : undefined);
}

// A browser would put the caret at the start whenever the focus comes back. A click still moves it afterwards.
root.addEventListener("focus", () => showSelection(keptSelection));
root.addEventListener("blur", () => {
  const live = getSelection();
  if (live?.rangeCount && root.contains(live.anchorNode)) keptSelection = extentOf(live.getRangeAt(0));
});
current.addEventListener("edit", draw);
current.addEventListener("open", () => {
  keptSelection = extentIn(0, { from: 0, to: 0 });
  shown = [];
  root.replaceChildren();
  scroller.scrollTop = 0;
});
