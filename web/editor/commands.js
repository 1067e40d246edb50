// Every command of the editor with its keys. This one table drives the keyboard, the buttons and the list of keys.
import { byId, element } from "../common/dom.js";
import { current } from "./current.js";
import { acceptWord, goToDoubt } from "./doubts.js";
import { offerExport } from "./export.js";
import { goToMatch, openFind } from "./find.js";
import { deck, playFromCaret, playOrPause } from "./playback.js";
import { assign, dialog as speakersDialog, offerSpeakers } from "./speakers.js";
import * as text from "./text.js";
import { travel } from "./typing.js";

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {string[]} keys The first is the one that is listed. "Mod" is Ctrl, or Command on Apple's systems.
 * @property {(key: string) => void} run
 * @property {(target: EventTarget | null) => boolean} [appliesTo] Whether its keys work with the focus there. By
 *   default they work outside dialogs.
 */

const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);
const keysDialog = byId("keys-dialog", HTMLDialogElement);

/** @type {EventTarget | null} The field that the user has typed in since the transcript last changed. */
let typedIn = null;

function isOutsideDialogs() {
  return !document.querySelector("dialog[open], :popover-open");
}

/**
 * What changes words at the caret needs the caret in sight.
 * @param {EventTarget | null} target
 */
function isInText(target) {
  return target === text.root;
}

/**
 * Undo takes back the last thing done, so a field keeps it only while that is the typing there.
 * @param {EventTarget | null} target
 */
function hasTranscriptsHistory(target) {
  return target !== typedIn && (speakersDialog.open || isOutsideDialogs());
}

/** @param {"undo" | "redo"} direction */
function step(direction) {
  travel(direction);
  if (speakersDialog.open) offerSpeakers();
}

/** @type {Record<string, Command>} By the names that buttons have in data-command. */
const COMMANDS = {
  play: { label: "Play or pause", keys: ["Esc"], run: playOrPause },
  replay: { label: "Play from the caret", keys: ["Mod+Enter"], run: playFromCaret },
  back: { label: "Go back 5 seconds", keys: ["Mod+B"], run: () => deck.skip(-1) },
  forward: { label: "Go on 5 seconds", keys: ["Mod+Shift+B"], run: () => deck.skip(1) },
  nextDoubt: { label: "Next doubtful word", keys: ["Mod+J"], run: () => goToDoubt(1) },
  previousDoubt: { label: "Previous doubtful word", keys: ["Mod+K"], run: () => goToDoubt(-1) },
  accept: { label: "Accept the word and go on", keys: ["Mod+E"], run: acceptWord, appliesTo: isInText },
  undo: { label: "Undo", keys: ["Mod+Z"], run: () => step("undo"), appliesTo: hasTranscriptsHistory },
  redo: { label: "Redo", keys: ["Mod+Shift+Z", "Mod+Y"], run: () => step("redo"), appliesTo: hasTranscriptsHistory },
  find: { label: "Find and replace", keys: ["Mod+F"], run: openFind },
  nextMatch: { label: "Next match", keys: ["Mod+G"], run: () => goToMatch(1) },
  previousMatch: { label: "Previous match", keys: ["Mod+Shift+G"], run: () => goToMatch(-1) },
  speakers: { label: "Speakers", keys: ["Mod+U"], run: offerSpeakers },
  assign: {
    label: "Assign to speaker 1 to 9",
    keys: ["Mod+1…9", ...Array.from("123456789", (digit) => `Mod+${digit}`)],
    run: (key) => assign(Number(key.at(-1))),
    appliesTo: isInText,
  },
  export: { label: "Export", keys: ["Mod+S"], run: offerExport },
  keys: { label: "Keys", keys: ["F1"], run: () => keysDialog.showModal() },
};

/** @param {string} keys */
function spelt(keys) {
  return keys.replace("Mod", IS_APPLE ? "⌘" : "Ctrl");
}

/**
 * A key goes by its place where the layout gives it no Latin letter, as in Russian, and so does a digit.
 * @param {KeyboardEvent} event
 */
function nameOf(event) {
  const place = event.code.match(/^(?:Key|Digit)(.)$/)?.[1];
  const key = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : (place ?? event.key.replace("Escape", "Esc"));
  const [isMod, isOther] = IS_APPLE ? [event.metaKey, event.ctrlKey] : [event.ctrlKey, event.metaKey];
  return event.altKey || isOther ? "" : `${isMod ? "Mod+" : ""}${event.shiftKey ? "Shift+" : ""}${key}`;
}

addEventListener("keydown", (event) => {
  const isIdle = event.defaultPrevented || event.isComposing || current.transcript.paragraphs.length === 0;
  if (isIdle || !text.root.checkVisibility()) return;
  const key = nameOf(event);
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(key));
  if (!command || !(command.appliesTo ?? isOutsideDialogs)(event.target)) return;
  event.preventDefault();
  command.run(key);
});
addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.type === "text") typedIn = target;
});
current.addEventListener("edit", () => (typedIn = null));

for (const button of byId("editor", HTMLElement).querySelectorAll("button")) {
  const command = COMMANDS[button.dataset.command ?? ""];
  if (!command) continue;
  button.title = `${command.label} (${spelt(command.keys[0])})`;
  if (!button.textContent) button.ariaLabel = command.label;
  button.addEventListener("mousedown", (event) => event.preventDefault()); // The caret stays in the text.
  button.addEventListener("click", () => command.run(""));
}

byId("keys-list", HTMLElement).prepend(
  ...Object.values(COMMANDS).map(({ label, keys }) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, element("kbd", {}, spelt(keys[0])))),
  ),
);
