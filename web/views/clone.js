// Makes a voice from a clip or from the microphone. The server keeps it.
import { listen } from "../audio/microphone.js";
import { RATE, toWav } from "../audio/pcm.js";
import { request } from "../common/api.js";
import { byId, onFileChosen, relabel, stemOf } from "../common/dom.js";
import { attempt } from "../common/notice.js";
import { clock } from "../common/units.js";

const MAX_RECORDING_SECONDS = 20;
const INVITATION = "Give about ten seconds of one person's clear speech, with their consent.";
const REFUSAL = "This model has only its own voices. Cloning needs a Qwen3-TTS Base model.";

const status = byId("clone-status", HTMLElement);
const transcript = byId("clone-transcript", HTMLInputElement);
const recordButton = byId("clone-record", HTMLButtonElement);

/** @type {AbortController | null} */
let recording = null;

/** @param {boolean} possible Whether the chosen model can clone. */
export function offerCloning(possible) {
  byId("clone", HTMLFieldSetElement).disabled = transcript.hidden = !possible;
  status.textContent = possible ? INVITATION : REFUSAL;
}

/**
 * @param {Blob} clip
 * @param {string} name
 */
async function clone(clip, name) {
  const form = new FormData();
  form.set("model", byId("speak-model", HTMLSelectElement).value);
  form.set("name", name);
  form.set("transcript", transcript.value.trim());
  form.set("audio_sample", clip);
  status.textContent = "Cloning…";
  try {
    const voice = await (await request("v1/audio/voices", form)).json();
    byId("speak-voice", HTMLSelectElement).add(new Option(voice.name, voice.id, false, true));
    transcript.value = "";
    status.textContent = `The voice is now “${voice.name}”.`;
  } catch (error) {
    status.textContent = INVITATION;
    throw error;
  }
}

async function record() {
  /** @type {Int16Array<ArrayBuffer>[]} */
  const chunks = [];
  const own = (recording = new AbortController());
  let seconds = 0;
  status.ariaLive = "off"; // A screen reader would speak into the recording.
  relabel(recordButton, "stop", "Stop recording");
  try {
    await listen((samples) => {
      chunks.push(samples);
      seconds += samples.length / RATE;
      const report = `Recording: ${clock(seconds)} of ${clock(MAX_RECORDING_SECONDS)}`;
      if (status.textContent !== report) status.textContent = report;
      if (seconds >= MAX_RECORDING_SECONDS) own.abort();
    }, own.signal);
  } finally {
    status.ariaLive = "polite";
    recording = null;
    relabel(recordButton, "microphone", "Record");
    status.textContent = INVITATION;
  }
  if (chunks.length > 0) await clone(toWav(chunks), `Recorded at ${new Date().toLocaleTimeString()}`);
}

onFileChosen(byId("clone-file", HTMLInputElement), [byId("clone-choose", HTMLButtonElement)], (file) =>
  attempt(() => clone(file, stemOf(file.name))),
);
recordButton.addEventListener("click", () => (recording ? recording.abort() : attempt(record)));
