import { NO_ANSWER } from "../common/api.js";
import { RATE } from "./pcm.js";

/** @type {Record<string, string>} By the name of the browser's error. */
const PROBLEMS = {
  NotAllowedError: "The microphone was refused. Allow it in the browser's settings for this site, and try again.",
  NotFoundError: "No microphone was found. Connect one, and try again.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

/**
 * Gives `hear` the microphone's sound, 20 ms at a time, until `signal` aborts. Throws if the microphone fails.
 * @param {(samples: Int16Array<ArrayBuffer>) => void} hear
 * @param {AbortSignal} signal
 */
export async function listen(hear, signal) {
  if (!isSecureContext) {
    throw new Error("Browsers give the microphone only to secure pages. Open this one at localhost or over HTTPS.");
  }
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: { channelCount: 1, echoCancellation: true, noiseSuppression: true } })
    .catch((error) => {
      throw new Error(PROBLEMS[error.name] ?? `The microphone cannot be opened: ${error.message}`);
    });
  const [track] = stream.getAudioTracks();
  // At the device's own rate: not every browser connects a microphone to a context of another.
  const context = new AudioContext();
  try {
    await context.audioWorklet.addModule(new URL("capture-worklet.js", import.meta.url)).catch(() => {
      throw new Error(NO_ANSWER);
    });
    if (signal.aborted) return;
    const capture = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
      processorOptions: { rate: RATE },
    });
    capture.port.onmessage = ({ data }) => signal.aborted || hear(data);
    const antiAlias = new BiquadFilterNode(context, { type: "lowpass", frequency: 0.4 * RATE, Q: -3 });
    context.createMediaStreamSource(stream).connect(antiAlias).connect(capture).connect(context.destination);
    await new Promise((resolve, reject) => {
      signal.addEventListener("abort", resolve);
      track.addEventListener("ended", () => reject(new Error("The microphone was disconnected.")));
    });
  } finally {
    track.stop();
    context.close();
  }
}
