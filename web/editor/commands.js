// Every command of the editor with its keys. This one table drives the keyboard, the buttons and the list of keys.
import { byId, element } from "../common/dom.js";
import { current } from "./current.js";
import { acceptWord, goToDoubt } from "./doubts.js";
import { offerExport } from "./export.js";
import { goToMatch, openFind } from "./find.js";
import { deck, playFromCaret, playOrPause } from "./playback.js";
import { assign, offerSpeakers } from "./speakers.js";
import * as text from "./text.js";
import { travel } from "./typing.js";

/**
 * @typedef {object} Command
 * @property {string} label
 * @property {string[]} keys The first is the one that is listed. "Mod" is Ctrl, or Command on Apple's systems.
 * @property {(key: string) => void} run
 * @property {"text" | "anywhere"} [focus] Where the focus must be. By default it is anywhere but in a text field, which
 *   has its own use for such keys. What changes words at the caret needs the caret in sight.
 */

const IS_APPLE = /Mac|iPhone|iPad/.test(navigator.platform);
const keysDialog = byId("keys-dialog", HTMLDialogElement);

/** @type {Record<string, Command>} By the names that buttons have in data-command. */
const COMMANDS = {
  play: { label: "Play or pause", keys: ["Esc"], run: playOrPause },
  replay: { label: "Play from the caret", keys: ["Mod+Enter"], run: playFromCaret, focus: "anywhere" },
  back: { label: "Go back 5 seconds", keys: ["Mod+B"], run: () => deck.skip(-1), focus: "anywhere" },
  forward: { label: "Go on 5 seconds", keys: ["Mod+Shift+B"], run: () => deck.skip(1), focus: "anywhere" },
  nextDoubt: { label: "Next doubtful word", keys: ["Mod+J"], run: () => goToDoubt(1) },
  previousDoubt: { label: "Previous doubtful word", keys: ["Mod+K"], run: () => goToDoubt(-1) },
  accept: { label: "Accept the word and go on", keys: ["Mod+E"], run: acceptWord, focus: "text" },
  undo: { label: "Undo", keys: ["Mod+Z"], run: () => travel("undo") },
  redo: { label: "Redo", keys: ["Mod+Shift+Z", "Mod+Y"], run: () => travel("redo") },
  find: { label: "Find and replace", keys: ["Mod+F"], run: openFind, focus: "anywhere" },
  nextMatch: { label: "Next match", keys: ["Mod+G"], run: () => goToMatch(1), focus: "anywhere" },
  previousMatch: { label: "Previous match", keys: ["Mod+Shift+G"], run: () => goToMatch(-1), focus: "anywhere" },
  speakers: { label: "Speakers", keys: ["Mod+U"], run: offerSpeakers },
  assign: {
    label: "Assign to speaker 1 to 9",
    keys: ["Mod+1…9", ...Array.from("123456789", (digit) => `Mod+${digit}`)],
    run: (key) => assign(Number(key.at(-1))),
    focus: "text",
  },
  export: { label: "Export", keys: ["Mod+S"], run: offerExport, focus: "anywhere" },
  keys: { label: "Keys", keys: ["F1"], run: () => keysDialog.showModal(), focus: "anywhere" },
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
  if (isIdle || !text.root.checkVisibility() || document.querySelector("dialog[open], :popover-open")) return;
  const key = nameOf(event);
  const command = Object.values(COMMANDS).find(({ keys }) => keys.includes(key));
  const isInField = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (!command || (isInField && !command.focus) || (command.focus === "text" && event.target !== text.root)) return;
  event.preventDefault();
  command.run(key);
});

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
