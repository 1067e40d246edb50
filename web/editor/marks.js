// Marks words without touching the text's nodes, through the browser's highlights. It updates all of those at every
// change, so only the paragraphs near the window have any.
import { extentIn } from "../transcript/paragraphs.js";
import { isDoubtful } from "../transcript/words.js";
import { current } from "./current.js";
import * as text from "./text.js";

/** @import {Extent} from "../transcript/paragraphs.js" */
/** @import {Span, Word} from "../transcript/words.js" */

const MARGIN_PIXELS = 400;

/** @type {Record<string, Extent[]>} Those that are drawn on top come last. */
const marked = { match: [], "chosen-match": [], spoken: [] };
let frame = 0;

/**
 * @param {"match" | "chosen-match" | "spoken"} name A highlight of the style sheet.
 * @param {Extent[]} extents
 */
export function mark(name, extents) {
  marked[name] = extents;
  drawSoon();
}

/**
 * The index of the first paragraph that ends below a height in the window.
 * @param {number} y
 */
function paragraphBelow(y) {
  let [low, high] = [0, text.root.childElementCount];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (text.root.children[middle].getBoundingClientRect().bottom > y) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {Word[]} words */
function doubts(words) {
  return words.filter(isDoubtful);
}

/**
 * The spaces between such words are included, so that their shade is unbroken.
 * @param {Word[]} words
 */
function overlaps(words) {
  return words.flatMap(({ from, to, overlapped }, at) =>
    overlapped ? [{ from, to: words[at + 1]?.overlapped ? words[at + 1].from : to }] : [],
  );
}

function draw() {
  frame = 0;
  const { top, bottom } = text.scroller.getBoundingClientRect();
  const [first, last] = [paragraphBelow(top - MARGIN_PIXELS), paragraphBelow(bottom + MARGIN_PIXELS)];
  const near = current.transcript.paragraphs.slice(first, last + 1);
  const extentsOf = (/** @type {(words: Word[]) => Span[]} */ spansOf) =>
    near.flatMap(({ words }, at) => spansOf(words).map((span) => extentIn(first + at, span)));
  highlight("overlapped", extentsOf(overlaps));
  highlight("doubtful", extentsOf(doubts));
  for (const [name, extents] of Object.entries(marked)) {
    highlight(
      name,
      extents.filter(({ from }) => from.paragraph >= first && from.paragraph <= last),
    );
  }
}

/**
 * @param {string} name
 * @param {Extent[]} extents
 */
function highlight(name, extents) {
  const ranges = new Highlight();
  for (const extent of extents) ranges.add(new StaticRange(text.boundsOf(extent)));
  CSS.highlights.set(name, ranges);
}

function drawSoon() {
  if (CSS.highlights) frame ||= requestAnimationFrame(draw);
}

current.addEventListener("edit", drawSoon);
text.scroller.addEventListener("scroll", drawSoon, { passive: true });
new ResizeObserver(drawSoon).observe(text.scroller);
