import { Deck } from "../audio/deck.js";
import { eventsOf, request } from "../common/api.js";
import { byId, download, onFileChosen, relabel, stemOf } from "../common/dom.js";
import { attempt } from "../common/notice.js";
import { counted, delay } from "../common/units.js";
import { Transcript } from "./transcript.js";

// Whisper's, but for Cantonese, which only its largest models have.
const LANGUAGES = `af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr
  ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru
  sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh`.split(/\s+/);

const languageList = byId("transcribe-language", HTMLSelectElement);
const status = byId("transcribe-status", HTMLElement);
const progress = byId("transcribe-progress", HTMLProgressElement);
const toggle = byId("transcribe-toggle", HTMLButtonElement);
const exportButtons = byId("transcribe-exports", HTMLElement);
const title = byId("transcribe-name", HTMLElement);

const transcript = new Transcript(byId("transcript", HTMLElement), (seconds) => deck.seek(seconds));
const deck = new Deck(byId("transcribe-deck", HTMLElement), (seconds) => transcript.follow(seconds));

let job = new AbortController();
let audio = new Audio();
/** @type {Record<string, string>} The server's subtitles and text, by extension. */
let files = {};

/**
 * The browser reads the file from disk as it plays and uploads it, and never holds or decodes the whole.
 * @param {File} file
 */
function showRecording(file) {
  URL.revokeObjectURL(audio.src);
  audio = Object.assign(new Audio(), { preload: "metadata", src: URL.createObjectURL(file) });
  deck.load(audio);
  transcript.clear();
  files = { srt: "", vtt: "", txt: "" };
  title.textContent = file.name;
  status.textContent = "Sending…";
  progress.removeAttribute("value");
  byId("transcribe-drop", HTMLElement).hidden = true;
  byId("transcribe-result", HTMLElement).hidden = progress.hidden = false;
  exportButtons.hidden = true;
  relabel(toggle, "close", "Cancel");
  title.focus();
}

/**
 * @param {File} file
 * @param {AbortSignal} signal
 */
async function receiveTimeline(file, signal) {
  const route = byId("transcribe-route", HTMLSelectElement).value;
  const translate = route === "translations";
  const form = new FormData();
  form.set("model", byId("transcribe-model", HTMLSelectElement).value);
  if (languageList.value) form.set("language", languageList.value);
  form.set("stream", "true");
  form.set("include[]", "timeline");
  form.set("file", file);

  const response = await request(`v1/audio/${route}`, form, signal);
  status.textContent = translate ? "Translating…" : "Transcribing…";
  for await (const event of eventsOf(response)) {
    if (event.type !== "myna.timeline") continue;
    deck.addLevels(event.levels);
    for (const segment of event.segments) transcript.add(translate ? { ...segment, language: "en" } : segment);
    for (const extension in files) files[extension] += event.files[extension];
    if (Number.isFinite(audio.duration) && audio.duration > 0) progress.value = event.progress / deck.duration;
  }
}

/** @param {File} file */
async function transcribe(file) {
  job.abort();
  const ownJob = (job = new AbortController());
  const began = performance.now();
  showRecording(file);
  toggle.onclick = () => ownJob.abort();
  let outcome = "Not finished";
  try {
    await receiveTimeline(file, ownJob.signal);
    const summary = `${counted(transcript.wordCount, "word")} in ${delay(performance.now() - began)}`;
    outcome = transcript.wordCount > 0 ? summary : "No speech was found";
  } finally {
    if (job === ownJob) {
      status.textContent = ownJob.signal.aborted ? "Cancelled" : outcome;
      relabel(toggle, "again", "Redo");
      toggle.onclick = () => attempt(() => transcribe(file));
      progress.hidden = true;
      exportButtons.hidden = transcript.wordCount === 0;
    }
  }
}

function listLanguages() {
  const names = new Intl.DisplayNames("en", { type: "language" });
  const options = LANGUAGES.map((code) => new Option(names.of(code), code));
  languageList.append(...options.sort((a, b) => a.text.localeCompare(b.text)));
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
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    location.hash = "transcribe";
    attempt(() => transcribe(file));
  });
}

listLanguages();
acceptDrops();
onFileChosen(
  byId("transcribe-file", HTMLInputElement),
  [byId("transcribe-choose", HTMLButtonElement), byId("transcribe-another", HTMLButtonElement)],
  (file) => attempt(() => transcribe(file)),
);
for (const button of exportButtons.querySelectorAll("button")) {
  button.addEventListener("click", () => {
    download(`${stemOf(title.textContent)}.${button.value}`, new Blob([files[button.value]]));
  });
}
