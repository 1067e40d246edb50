// The editor's title, its status and the buttons that depend on those.
import { byId, element, setText } from "../common/dom.js";
import { library } from "../library/library.js";
import { cancel, enqueue } from "../library/queue.js";
import { factsOf, stateOf } from "../library/wording.js";
import { current } from "./current.js";
import { player } from "./playback.js";

/** @import {Work} from "../library/work.js" */

const progress = byId("editor-progress", HTMLProgressElement);
const toggle = byId("editor-toggle", HTMLButtonElement);
const saved = byId("editor-saved", HTMLElement);
const warnings = byId("editor-warnings", HTMLElement);

/** @param {Work} work */
function problemsOf({ failure, unstored }) {
  return [
    failure && `The transcription failed (${failure.replace(/\.$/, "")}).`,
    unstored.text &&
      `This transcript is not saved, because ${unstored.text}. Export it as JSON before you close the tab.`,
    !unstored.text &&
      unstored.recording &&
      `The recording is not kept, because ${unstored.recording}. The text is saved.`,
  ].filter(Boolean);
}

/**
 * What stands in for the text until its first paragraph comes.
 * @param {Work} work
 */
function promiseOf({ activity, summary, transcript }) {
  if (!activity || transcript.paragraphs.length > 0) return "";
  const isDiarized = /^(auto|\d)/.test(summary.order?.fields.speakers ?? "");
  return isDiarized ? "The text appears at the end, once all the speakers are known." : "The text appears as it comes.";
}

function draw() {
  const { work } = current;
  if (!work) return;
  const { summary, activity, transcript } = work;
  setText(byId("editor-name", HTMLElement), summary.name);
  setText(byId("editor-state", HTMLElement), stateOf(work));
  const waiting = library.works.filter((other) => other.activity && other !== work).length;
  const queued = waiting > 0 ? [`${waiting} more queued`] : [];
  setText(byId("editor-facts", HTMLElement), [...factsOf(work), ...queued].join(" · "));
  setText(saved, work.unstored.text ? "Not saved" : "Saved");
  saved.ariaBusy = String(work.isUnsaved && !work.unstored.text);
  setText(byId("editor-problem", HTMLElement), problemsOf(work).join(" "));
  if (warnings.textContent !== summary.warnings.join("")) {
    warnings.replaceChildren(...summary.warnings.map((line) => element("li", {}, line)));
  }

  setText(byId("editor-awaited", HTMLElement), promiseOf(work));
  progress.hidden = !activity;
  if (activity?.seconds && player.duration < Infinity) progress.value = activity.seconds / player.duration;
  else progress.removeAttribute("value");
  toggle.hidden = !summary.order;
  setText(toggle, activity ? "Cancel" : "Continue");
  byId("editor-again", HTMLButtonElement).hidden = Boolean(activity) || !work.recording;
  byId("editor-export", HTMLButtonElement).hidden = summary.wordCount === 0;
  byId("editor-tools", HTMLElement).hidden = transcript.paragraphs.length === 0;
  byId("editor-undo", HTMLButtonElement).disabled = !transcript.canUndo;
  byId("editor-redo", HTMLButtonElement).disabled = !transcript.canRedo;
}

toggle.addEventListener("click", () => current.work && (current.work.activity ? cancel : enqueue)(current.work));
current.addEventListener("open", draw);
library.addEventListener("change", draw);
