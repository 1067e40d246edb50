// The little of Markdown that chat models use most. Links, images and HTML stay as they were written.
import { element } from "./dom.js";

const FENCE = /^\s*```/;
const HEADING = /^#{1,6} +(.*)/;
const ITEM = /^\s*(?:[-*+]|(\d{1,9})[.)]) +(.*)/;
// Stars inside a word or beside a space are arithmetic, as in 2*3*4.
const SPAN = /(`[^`]+`|\*\*[^\s*][^*]*\*\*|\B\*[^\s*](?:[^*]*[^\s*])?\*\B)/;

/**
 * @param {string} line
 * @returns {(Node | string)[]}
 */
function spans(line) {
  return line.split(SPAN).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return element("code", {}, part.slice(1, -1));
    if (part.startsWith("**")) return element("strong", {}, ...spans(part.slice(2, -2)));
    return element("em", {}, part.slice(1, -1));
  });
}

/**
 * The text may stop anywhere, as it does while it streams.
 * @param {string} text
 * @returns {HTMLElement[]}
 */
export function renderMarkdown(text) {
  /** @type {HTMLElement[]} */
  const blocks = [];
  /** @type {HTMLElement | null} The block that the next line may continue. */
  let open = null;
  const begin = (/** @type {"p" | "pre" | "h3" | "ol" | "ul"} */ tag) => {
    const block = element(tag, { dir: "auto" });
    blocks.push(block);
    return block;
  };

  for (const line of text.split(/\r?\n/)) {
    const [heading, item] = [HEADING.exec(line), ITEM.exec(line)];
    if (open?.localName === "pre") {
      if (FENCE.test(line)) open = null;
      else open.append(`${line}\n`);
    } else if (FENCE.test(line)) {
      open = begin("pre");
    } else if (heading) {
      begin("h3").append(...spans(heading[1]));
      open = null;
    } else if (item) {
      const tag = item[1] ? "ol" : "ul";
      if (open?.localName !== tag) open = begin(tag);
      open.append(element("li", item[1] ? { value: Number(item[1]) } : {}, ...spans(item[2])));
    } else if (line.trim()) {
      if (open?.localName === "p") open.append("\n");
      else open = begin("p");
      open.append(...spans(line));
    } else {
      open = null;
    }
  }
  return blocks;
}
