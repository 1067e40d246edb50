// Takes the user's files, and shows either the list of transcripts or the editor.
import { byId, onFileChosen, stemOf } from "../common/dom.js";
import { attempt, showNotice } from "../common/notice.js";
import { recall, remember } from "../common/session.js";
import "../editor/commands.js";
import { current } from "../editor/current.js";
import "../editor/header.js";
import { keepPlace, returnToPlace } from "../editor/place.js";
import "../editor/subtitles.js";
import { isTranscriptFile, readTranscriptFile } from "../library/conversions.js";
import { library } from "../library/library.js";
import { listWorks } from "../library/list.js";
import { enqueue, resumeQueue } from "../library/queue.js";
import { newOrder } from "../library/settings.js";
import { Work } from "../library/work.js";

const OPEN_ITEM = "myna-open-transcript";

const home = byId("transcribe-home", HTMLElement);
const chooser = byId("transcribe-choose", HTMLButtonElement);
const drawList = listWorks(open);

/** @param {Work | undefined} work Without one, the list is shown. */
async function open(work) {
  await work?.load();
  keepPlace();
  home.hidden = Boolean(work);
  byId("editor", HTMLElement).hidden = !work;
  current.open(work);
  drawList();
  (work ? byId("editor-name", HTMLElement) : chooser).focus();
  returnToPlace();
}

/** @param {File} recording */
function transcribe(recording) {
  const work = library.add(Work.create(recording.name, newOrder()));
  work.attach(recording);
  enqueue(work);
  return work;
}

/** The first transcript stays, unless it came to nothing. */
async function transcribeAgain() {
  const { work } = current;
  if (!work?.recording) return;
  await open(transcribe(work.recording));
  if (work.transcript.paragraphs.length === 0) await library.delete(work);
}

/**
 * Opens saved transcripts, and queues recordings. A recording that is named like a transcript which lacks one becomes
 * that transcript's. What the user is working on stays open, unless a saved transcript came.
 * @param {File[]} files
 */
async function take(files) {
  const saved = [];
  const failures = [];
  for (const file of files.filter(isTranscriptFile)) {
    try {
      saved.push(library.add(await readTranscriptFile(file)));
    } catch (error) {
      failures.push(`“${file.name}” cannot be opened: ${error instanceof Error ? error.message : error}`);
    }
  }
  const queued = [];
  for (const file of files.filter((file) => !isTranscriptFile(file))) {
    const names = [file.name, stemOf(file.name)];
    const owner = [...saved, current.work].find(
      (work) => work && !work.recording && names.includes(stemOf(work.summary.name)),
    );
    if (owner) owner.attach(file);
    else queued.push(transcribe(file));
  }
  const isBusy = current.work?.activity || current.transcript.canUndo;
  const first = saved[0] ?? (isBusy ? undefined : queued[0]);
  if (first) await open(first);
  if (failures.length > 0) showNotice(failures.join(" "));
}

/** Anywhere on the page, since a browser would otherwise leave it to show the file. */
function acceptDrops() {
  const highlight = (/** @type {boolean} */ on) => document.body.classList.toggle("dragging", on);
  addEventListener("dragover", (event) => {
    if (highlight(Boolean(event.dataTransfer?.types.includes("Files")))) event.preventDefault();
  });
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    highlight(false);
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length === 0) return;
    event.preventDefault();
    location.hash = "transcribe";
    attempt(() => take(files));
  });
}

/** Goes on where the tab was before it was reloaded. */
async function restore() {
  try {
    await library.refresh();
    resumeQueue();
    const work = library.find(recall(OPEN_ITEM));
    if (work && !current.work) await open(work);
  } finally {
    home.hidden = Boolean(current.work);
    drawList();
  }
}

acceptDrops();
onFileChosen(
  byId("transcribe-file", HTMLInputElement),
  [chooser, byId("editor-add", HTMLButtonElement)],
  (...files) => {
    attempt(() => take(files));
  },
);
byId("editor-close", HTMLButtonElement).addEventListener("click", () => attempt(() => open(undefined)));
byId("editor-again", HTMLButtonElement).addEventListener("click", () => attempt(transcribeAgain));
current.addEventListener("change", () => remember(OPEN_ITEM, current.work?.summary.id ?? ""));
addEventListener("focus", () => library.refresh());
home.hidden = Boolean(recall(OPEN_ITEM));
attempt(restore);
