// The bar for searching and replacing.
import { byId, setText } from "../common/dom.js";
import { caretAt, compare } from "../transcript/paragraphs.js";
import { beside, matchesIn } from "../transcript/search.js";
import { current } from "./current.js";
import { mark } from "./marks.js";
import * as text from "./text.js";

/** @import {Extent} from "../transcript/paragraphs.js" */

const bar = byId("find-bar", HTMLElement);
const query = byId("find-text", HTMLInputElement);
const replacement = byId("find-replacement", HTMLInputElement);
const matchCase = byId("find-case", HTMLInputElement);
const wholeWords = byId("find-words", HTMLInputElement);
const tally = byId("find-tally", HTMLElement);

/** @type {Extent[]} */
let matches = [];

/** The index of the match that is selected, or -1. */
function chosen() {
  const { from, to } = text.selection();
  return matches.findIndex((match) => compare(match.from, from) === 0 && compare(match.to, to) === 0);
}

function search() {
  const wanted = { text: bar.hidden ? "" : query.value, matchCase: matchCase.checked, wholeWords: wholeWords.checked };
  matches = matchesIn(current.transcript.paragraphs, wanted);
  mark("match", matches);
  drawChoice();
}

function drawChoice() {
  const at = matches.length > 0 ? chosen() : -1;
  mark("chosen-match", at < 0 ? [] : [matches[at]]);
  const total = matches.length.toLocaleString("en");
  const found = at < 0 ? `${total} found` : `${(at + 1).toLocaleString("en")} of ${total}`;
  setText(tally, !query.value ? "" : matches.length > 0 ? found : "Not found");
}

/**
 * @param {1 | -1} direction
 * @param {Extent} [origin]
 */
export function goToMatch(direction, origin = text.selection()) {
  if (bar.hidden) return openFind();
  const match = beside(matches, origin, direction);
  if (match) text.select(match);
  drawChoice();
}

/** As the query grows, the choice stays on the same match while that still fits. */
function searchFromSelection() {
  const { from } = text.selection();
  search();
  goToMatch(1, caretAt(from));
}

export function openFind() {
  if (document.activeElement === text.root) query.value = text.selectedText() || query.value;
  bar.hidden = false;
  query.focus();
  query.select();
  searchFromSelection();
}

function closeFind() {
  bar.hidden = true;
  search();
  text.focus();
}

/** With no match selected, it only goes to one, so that nothing is replaced unseen. */
function replaceOne() {
  const match = matches[chosen()];
  if (!match) return goToMatch(1);
  const caret = current.transcript.replace(match, replacement.value);
  text.select(caretAt(caret));
  goToMatch(1);
}

function replaceAll() {
  const count = matches.length;
  if (count === 0) return;
  current.transcript.replaceAll(matches, replacement.value);
  setText(tally, `${count.toLocaleString("en")} replaced`);
}

bar.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const isEnter = event.key === "Enter";
  if (event.key === "Escape") closeFind();
  else if (isEnter && (event.ctrlKey || event.metaKey) && event.target === replacement) replaceAll();
  else if (isEnter && event.target === replacement) replaceOne();
  else if (isEnter && event.target === query) goToMatch(event.shiftKey ? -1 : 1);
  else return;
  event.preventDefault();
});
for (const input of [query, matchCase, wholeWords]) input.addEventListener("input", searchFromSelection);
byId("find-previous", HTMLButtonElement).addEventListener("click", () => goToMatch(-1));
byId("find-next", HTMLButtonElement).addEventListener("click", () => goToMatch(1));
byId("find-replace", HTMLButtonElement).addEventListener("click", replaceOne);
byId("find-replace-all", HTMLButtonElement).addEventListener("click", replaceAll);
byId("find-close", HTMLButtonElement).addEventListener("click", closeFind);
current.addEventListener("open", () => (bar.hidden = true));
current.addEventListener("edit", search);
