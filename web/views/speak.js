import { Deck } from "../audio/deck.js";
import { LEVELS_PER_SECOND, RATE, levelOf, samplesOf, toWav } from "../audio/pcm.js";
import { StreamPlayer } from "../audio/player.js";
import { chunksOf, listVoices, request } from "../common/api.js";
import { byId, download, relabel } from "../common/dom.js";
import { attempt } from "../common/notice.js";
import { partsOf } from "../common/parts.js";
import { delay } from "../common/units.js";
import { offerCloning } from "./clone.js";

const form = byId("speak-form", HTMLFormElement);
const text = byId("speak-text", HTMLTextAreaElement);
const modelList = byId("speak-model", HTMLSelectElement);
const voiceList = byId("speak-voice", HTMLSelectElement);
const speed = byId("speak-speed", HTMLInputElement);
const startButton = byId("speak-start", HTMLButtonElement);
const downloadButton = byId("speak-download", HTMLButtonElement);
const status = byId("speak-status", HTMLElement);
const deck = new Deck(byId("speak-deck", HTMLElement));

/** @type {AbortController | null} */
let job = null;

/** @param {Int16Array} samples */
function levelsOf(samples) {
  const size = RATE / LEVELS_PER_SECOND;
  const length = Math.floor(samples.length / size);
  return Array.from({ length }, (_, at) => levelOf(samples.subarray(at * size, (at + 1) * size)));
}

/**
 * Resolves to a line about how long it took.
 * @param {StreamPlayer} player
 * @param {AbortSignal} signal
 */
async function receiveSpeech(player, signal) {
  const began = performance.now();
  const wish = { model: modelList.value, voice: voiceList.value, speed: speed.valueAsNumber, response_format: "pcm" };
  const whole = text.value;
  /** @param {Int16Array<ArrayBuffer>} samples */
  const add = (samples) => {
    player.append(samples);
    deck.addLevels(levelsOf(samples));
  };
  let firstSound = 0;
  let done = 0;
  // Speech is made faster than it is heard, so each part is asked for while the player still has the last.
  for (const part of partsOf(whole)) {
    if (done > 0) status.textContent = `Speaking… ${Math.floor((100 * done) / whole.length)}%`;
    done += part.text.length;
    if (!part.text.trim()) continue;
    const response = await request("v1/audio/speech", { ...wish, input: part.text }, signal);
    for await (const samples of samplesOf(chunksOf(response))) {
      firstSound ||= performance.now() - began;
      add(samples);
    }
    if (firstSound) add(new Int16Array(Math.round((part.pause / wish.speed) * RATE)));
  }
  if (!firstSound) return "There was nothing to pronounce";
  return `First sound after ${delay(firstSound)}, all of it after ${delay(performance.now() - began)}`;
}

async function speak() {
  const player = new StreamPlayer();
  deck.load(player);
  player.play();
  job = new AbortController();
  relabel(startButton, "stop", "Stop");
  byId("speak-result", HTMLElement).hidden = false;
  downloadButton.disabled = true;
  downloadButton.onclick = () => download("speech.wav", toWav(player.chunks));
  status.textContent = "Speaking…";
  try {
    status.textContent = await receiveSpeech(player, job.signal);
  } catch (error) {
    player.pause();
    status.textContent = job.signal.aborted ? "Stopped" : "Not finished";
    throw error;
  } finally {
    job = null;
    player.finish();
    relabel(startButton, "wave", "Speak");
    downloadButton.disabled = player.duration === 0;
  }
}

async function showVoices() {
  offerCloning(await listVoices(voiceList, modelList.value));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (job) job.abort();
  else if (text.value.trim()) attempt(speak);
  else text.focus();
});
text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
speed.addEventListener("input", () => {
  byId("speak-speed-value", HTMLElement).textContent = `${speed.valueAsNumber.toFixed(2)}×`;
});
modelList.addEventListener("change", () => attempt(showVoices));
byId("speak-view", HTMLElement).addEventListener("show", () => attempt(showVoices));
