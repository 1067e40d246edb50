// Plays the recording, and keeps the text and the sound together.
import { Deck } from "../audio/deck.js";
import { LEVELS_PER_SECOND } from "../audio/pcm.js";
import { byId, onFileChosen } from "../common/dom.js";
import { compare, wordAt } from "../transcript/paragraphs.js";
import { spokenAt } from "../transcript/search.js";
import { current } from "./current.js";
import { mark } from "./marks.js";
import * as text from "./text.js";

/** @import {Extent} from "../transcript/paragraphs.js" */
/** @import {Work} from "../library/work.js" */

const READER_LEAD_MS = 4000; // How long the text stays where the reader has scrolled it, or types.
const RUN_UP_SECONDS = 0.5; // A word is hard to judge without what leads up to it.

export const player = byId("editor-player", HTMLVideoElement);
export const deck = new Deck(byId("editor-deck", HTMLElement), follow);
const pill = byId("transcript-spoken", HTMLElement);
const speed = byId("editor-speed", HTMLSelectElement);

/** @type {File | undefined} */
let recording;
/** @type {Extent | undefined} */
let spoken;
let levelCount = 0;
let busyAt = -Infinity;

function caretWord() {
  const { from } = text.selection();
  const paragraph = current.transcript.paragraphs[from.paragraph];
  return paragraph && (wordAt(paragraph, from.offset) ?? paragraph);
}

export function seekToCaret() {
  const word = caretWord();
  if (word && recording) deck.seek(word.start + 0.001); // Players round times down, into the word before.
}

export function playFromCaret() {
  if (!recording) return;
  deck.seek((caretWord()?.start ?? 0) - RUN_UP_SECONDS);
  if (player.paused) deck.toggle();
}

export function playOrPause() {
  if (recording) deck.toggle();
}

/** @param {number} rate */
export function setRate(rate) {
  player.playbackRate = player.defaultPlaybackRate = rate;
  speed.value = String(rate);
}

/** @param {number} seconds */
function wordSpokenAt(seconds) {
  return seconds > 0 ? spokenAt(current.transcript.paragraphs, seconds, text.selection().from) : undefined;
}

/**
 * Marks the word that is being said, and keeps it in sight.
 * @param {number} seconds
 */
function follow(seconds) {
  const word = wordSpokenAt(seconds);
  const isNew = !word || !spoken ? word !== spoken : compare(word.from, spoken.from) !== 0;
  if (!isNew) return;
  spoken = word;
  drawSpoken();
  if (word && performance.now() - busyAt > READER_LEAD_MS) text.reveal(word);
}

/** A highlight cannot have round corners, so the mark is an element behind the text. */
function drawSpoken() {
  pill.hidden = !spoken;
  pill.classList.toggle("playing", !player.paused);
  mark("spoken", spoken && !player.paused ? [spoken] : []);
  if (!spoken) return;
  const [box, origin] = [text.boxOf(spoken), text.root.getBoundingClientRect()];
  const [left, top] = [box.left - origin.left, box.top - origin.top];
  Object.assign(pill.style, { translate: `${left}px ${top}px`, width: `${box.width}px`, height: `${box.height}px` });
}

/**
 * A transcript that was opened from a file has no waveform, so the bars show where its words are.
 * @param {Work} work
 */
function levelsOfWords({ transcript }) {
  const levels = Array(Math.ceil((player.duration || 0) * LEVELS_PER_SECOND)).fill(0);
  for (const { start, end } of transcript.paragraphs.flatMap(({ words }) => words)) {
    levels.fill(12, start * LEVELS_PER_SECOND, end * LEVELS_PER_SECOND);
  }
  return levels;
}

function showRecording() {
  const { work } = current;
  byId("editor-deck", HTMLElement).hidden = !work?.recording;
  byId("editor-missing", HTMLElement).hidden = Boolean(work?.recording);
  if (work?.recording !== recording) load(work?.recording);
  else if (work && work.levels.length !== levelCount) showLevels(work.levels);
}

/**
 * Drawing hours of levels is too slow to do for every key, so their count tells when they have changed.
 * @param {number[]} levels
 */
function showLevels(levels) {
  levelCount = levels.length;
  deck.showLevels(levels);
}

/**
 * The browser reads the file from disk as it plays, and never holds or decodes the whole.
 * @param {File | undefined} file
 */
function load(file) {
  recording = file;
  URL.revokeObjectURL(player.src);
  player.hidden = true;
  if (file) player.src = URL.createObjectURL(file);
  else player.removeAttribute("src");
  player.load();
  showLevels(current.work?.levels ?? []);
}

deck.load(player);
current.addEventListener("open", () => load(current.work?.recording));
current.addEventListener("change", showRecording);
current.addEventListener("edit", () => {
  spoken = wordSpokenAt(recording ? player.currentTime : 0);
  drawSpoken();
});
player.addEventListener("loadedmetadata", () => {
  player.hidden = player.videoWidth === 0;
  const { work } = current;
  if (work?.levels.length === 0 && Number.isFinite(player.duration)) deck.showLevels(levelsOfWords(work));
});
player.addEventListener("click", playOrPause);
player.addEventListener("dblclick", () =>
  document.fullscreenElement ? document.exitFullscreen() : player.requestFullscreen(),
);
for (const type of ["play", "pause"]) player.addEventListener(type, drawSpoken);
new ResizeObserver(drawSpoken).observe(text.root);
speed.addEventListener("change", () => setRate(Number(speed.value)));

text.root.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLParagraphElement && getSelection()?.isCollapsed) seekToCaret();
});
for (const type of ["wheel", "touchmove", "keydown", "pointerdown"]) {
  text.scroller.addEventListener(type, () => (busyAt = performance.now()), { passive: true });
}
byId("editor-deck", HTMLElement).addEventListener("input", () => (busyAt = -Infinity));
onFileChosen(byId("editor-recording", HTMLInputElement), [byId("editor-attach", HTMLButtonElement)], (file) => {
  current.work?.attach(file);
});
