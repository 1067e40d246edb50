// Runs on the audio thread. Turns the microphone's samples into chunks of 16-bit ones at another rate.

const CHUNK_SECONDS = 0.02;

class Capture extends AudioWorkletProcessor {
  #filled = 0;
  #previous = 0;
  #position = 0; // Of the next output, in input samples after the previous one.
  #step;
  #chunk;

  /** @param {{processorOptions: {rate: number}}} options */
  constructor({ processorOptions: { rate } }) {
    super();
    this.#step = sampleRate / rate;
    this.#chunk = new Int16Array(rate * CHUNK_SECONDS);
  }

  /** @param {Float32Array[][]} inputs */
  process([[samples = new Float32Array()]]) {
    for (const sample of samples) {
      for (; this.#position < 1; this.#position += this.#step) {
        this.#emit(this.#previous + (sample - this.#previous) * this.#position);
      }
      this.#position -= 1;
      this.#previous = sample;
    }
    return true;
  }

  /** @param {number} sample */
  #emit(sample) {
    this.#chunk[this.#filled++] = 32767 * Math.max(-1, Math.min(1, sample));
    if (this.#filled < this.#chunk.length) return;
    this.port.postMessage(this.#chunk);
    this.#filled = 0;
  }
}

registerProcessor("capture", Capture);
