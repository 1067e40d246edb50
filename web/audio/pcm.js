// Audio as the server takes and gives it: mono, 16-bit little-endian samples.

export const RATE = 24_000;
export const LEVELS_PER_SECOND = 50;

/**
 * The loudness of some samples, from 0 to 255, on the scale of the server's timeline.
 * @param {Int16Array} samples
 */
export function levelOf(samples) {
  return 255 * Math.sqrt(samples.reduce((peak, sample) => Math.max(peak, Math.abs(sample)), 0) / 32768);
}

/**
 * Regroups a stream of bytes, which may be cut inside a sample, into runs of whole levels. The last may be short.
 * @param {AsyncIterable<Uint8Array>} chunks
 * @returns {AsyncGenerator<Int16Array<ArrayBuffer>>}
 */
export async function* samplesOf(chunks) {
  const bytesPerLevel = (2 * RATE) / LEVELS_PER_SECOND;
  let rest = new Uint8Array();
  for await (const chunk of chunks) {
    const bytes = new Uint8Array(rest.length + chunk.length);
    bytes.set(rest);
    bytes.set(chunk, rest.length);
    const whole = bytes.length - (bytes.length % bytesPerLevel);
    rest = bytes.slice(whole);
    if (whole > 0) yield new Int16Array(bytes.buffer, 0, whole / 2);
  }
  if (rest.length > 1) yield new Int16Array(rest.buffer, 0, rest.length >> 1);
}

/** @param {ArrayBuffer} buffer */
export function toBase64(buffer) {
  return btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {string} text */
export function fromBase64(text) {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0)).buffer;
}

/** @param {Int16Array<ArrayBuffer>[]} chunks */
export function toWav(chunks) {
  const bytes = chunks.reduce((sum, chunk) => sum + chunk.byteLength, 0);
  const [pcm, channels, bytesPerFrame, bits] = [1, 1, 2, 16];
  const format = [Uint16Array.of(pcm, channels), Uint32Array.of(RATE, RATE * 2), Uint16Array.of(bytesPerFrame, bits)];
  const header = ["RIFF", Uint32Array.of(36 + bytes), "WAVE", "fmt ", Uint32Array.of(16), ...format];
  return new Blob([...header, "data", Uint32Array.of(bytes), ...chunks], { type: "audio/wav" });
}
