// Keeps where the user was in each transcript, for when it is opened again or the tab is reloaded.
import { recall, remember } from "../common/session.js";
import { current } from "./current.js";
import { player, setRate } from "./playback.js";
import * as text from "./text.js";

/** @import {Extent} from "../transcript/paragraphs.js" */
/** @typedef {{seconds: number, rate: number, selection: Extent, isFocused: boolean}} Place */

function itemName() {
  return `myna-place-${current.work?.summary.id}`;
}

export function keepPlace() {
  if (!current.work) return;
  /** @type {Place} */
  const place = {
    seconds: player.currentTime,
    rate: player.playbackRate,
    selection: text.selection(),
    isFocused: document.activeElement === text.root,
  };
  remember(itemName(), JSON.stringify(place));
}

export function returnToPlace() {
  const kept = recall(itemName());
  if (!kept) return;
  /** @type {Place} */
  const { seconds, rate, selection, isFocused } = JSON.parse(kept);
  if (current.work?.recording) player.currentTime = seconds;
  setRate(rate);
  text.select(selection);
  if (isFocused) text.focus();
}

addEventListener("pagehide", keepPlace);
