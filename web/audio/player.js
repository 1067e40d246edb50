import { RATE } from "./pcm.js";

const LEAD_SECONDS = 0.04; // Lets a chunk be scheduled before its time has passed.
const AHEAD_SECONDS = 30; // Each scheduled chunk costs the audio thread time, and a chapter has thousands.

/** @type {AudioContext | undefined} */
let sharedContext;

/** Browsers start sound only from a click or a key, so call this first in the handler of one. */
export function wakeSpeaker() {
  sharedContext ??= new AudioContext({ sampleRate: RATE });
  sharedContext.resume();
  return sharedContext;
}

/** Plays samples while they still arrive. It is driven like an audio element, and has its "play" and "pause" events. */
export class StreamPlayer extends EventTarget {
  /** @type {Int16Array<ArrayBuffer>[]} */
  chunks = [];
  paused = true;
  #context = wakeSpeaker();
  #length = 0; // In samples.
  #complete = false;
  #startedFrom = 0; // Seconds into the audio.
  #nextChunk = 0; // The first that is not wholly scheduled, while it plays.
  #nextChunkStart = 0; // In samples into the audio, like the next.
  #scheduledEnd = 0;
  #endFrame = 0; // When all that is scheduled will have played, on the context's clock. Whole, so that chunks abut.
  /** @type {Set<AudioBufferSourceNode>} */
  #sources = new Set();

  get duration() {
    return this.#length / RATE;
  }

  get ended() {
    return this.#complete && this.currentTime >= this.duration;
  }

  get currentTime() {
    if (this.paused) return this.#startedFrom;
    const left = this.#sources.size > 0 ? this.#endFrame / RATE - this.#context.currentTime : 0;
    return Math.max(this.#startedFrom, this.#scheduledEnd / RATE - Math.max(0, left));
  }

  set currentTime(seconds) {
    const playing = !this.paused;
    this.pause();
    this.#startedFrom = Math.min(seconds, this.duration);
    if (playing && !this.ended) this.play();
  }

  /** @param {Int16Array<ArrayBuffer>} samples */
  append(samples) {
    this.chunks.push(samples);
    this.#length += samples.length;
    if (!this.paused) this.#scheduleAhead();
  }

  /** No more samples will come. */
  finish() {
    this.#complete = true;
    if (this.#sources.size === 0) this.pause();
  }

  play() {
    if (!this.paused || (this.#complete && this.#length === 0)) return;
    if (this.ended) this.#startedFrom = 0;
    this.paused = false;
    this.#nextChunk = this.#nextChunkStart = 0;
    this.#scheduledEnd = Math.round(this.#startedFrom * RATE);
    this.#scheduleAhead();
    this.dispatchEvent(new Event("play"));
  }

  pause() {
    if (this.paused) return;
    this.#startedFrom = this.currentTime;
    this.paused = true;
    for (const source of this.#sources) source.stop();
    this.#sources.clear();
    this.#endFrame = 0;
    this.dispatchEvent(new Event("pause"));
  }

  #scheduleAhead() {
    while (this.#nextChunk < this.chunks.length) {
      // The end of a chunk brings the next call, so another must be waiting behind it, however long the two are.
      if (this.#sources.size > 1 && this.#endFrame / RATE > this.#context.currentTime + AHEAD_SECONDS) return;
      const chunk = this.chunks[this.#nextChunk++];
      this.#schedule(chunk.subarray(this.#scheduledEnd - this.#nextChunkStart));
      this.#nextChunkStart += chunk.length;
    }
  }

  /** @param {Int16Array} samples */
  #schedule(samples) {
    if (samples.length === 0) return;
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
    buffer.copyToChannel(Float32Array.from(samples).map((sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.connect(this.#context.destination);
    source.onended = () => {
      if (!this.#sources.delete(source)) return;
      this.#scheduleAhead();
      if (this.#sources.size === 0 && this.#complete) this.pause();
    };
    const now = this.#context.currentTime;
    if (this.#endFrame <= now * RATE) this.#endFrame = Math.ceil((now + LEAD_SECONDS) * RATE);
    source.start(this.#endFrame / RATE);
    this.#endFrame += samples.length;
    this.#scheduledEnd += samples.length;
    this.#sources.add(source);
  }
}
