// The client's side of the Realtime protocol: the microphone up, replies down, and barge-in.
import { listen } from "../audio/microphone.js";
import { fromBase64, levelOf, toBase64 } from "../audio/pcm.js";
import { StreamPlayer } from "../audio/player.js";
import { CONNECTION_LOST, openRealtime } from "../common/api.js";

/** @typedef {"listening" | "hearing" | "thinking" | "speaking"} State */

/**
 * @typedef {object} Display
 * @property {(state: State) => void} state
 * @property {(level: number) => void} level Of the microphone, from 0 to 255.
 * @property {(id: string, role: "user" | "assistant", text: string) => void} append Text to an item, which may be new.
 * @property {(id: string, text: string) => void} settle An item's final text.
 * @property {(id: string) => void} interrupted
 * @property {(timings: Record<string, number>) => void} timings
 * @property {(message: string) => void} problem One that the conversation outlives.
 */

export class Conversation {
  muted = false;
  /** @type {object | null} Sent with the first sound, so that "listening" waits for the microphone. */
  #settings = null;
  #configured = false;
  #userSpeaks = false;
  /** @type {{id: string, player: StreamPlayer} | null} The latest reply with audio. */
  #reply = null;
  /** @type {WebSocket | undefined} */
  #socket;
  #display;

  /** @param {Display} display */
  constructor(display) {
    this.#display = display;
  }

  /**
   * Converses until `signal` aborts. Throws if the microphone or the connection fails.
   * @param {{asr: string, llm: string, voice: string}} choices With no voice, the server's default speaks.
   * @param {AbortSignal} signal
   */
  async run({ asr, llm, voice }, signal) {
    const socket = (this.#socket = openRealtime(llm));
    const failure = new AbortController();
    const input = { transcription: { model: asr }, turn_detection: { type: "semantic_vad" } };
    this.#settings = { type: "realtime", audio: { input, output: voice ? { voice } : {} } };
    let lastWords = ""; // A server that has to end a session says why just before.
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      lastWords = event.type === "error" ? event.error.message : "";
      if (event.type === "error" && !this.#configured) failure.abort(new Error(event.error.message));
      else this.#handle(event);
    };
    socket.onclose = ({ reason }) => failure.abort(new Error(reason || lastWords || CONNECTION_LOST));
    try {
      await listen((samples) => this.#hear(samples), AbortSignal.any([signal, failure.signal]));
      failure.signal.throwIfAborted();
    } finally {
      socket.close();
      this.#reply?.player.pause();
    }
  }

  /** @param {object} event */
  #send(event) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(event));
  }

  /** @param {Int16Array<ArrayBuffer>} samples */
  #hear(samples) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    if (this.#settings) this.#send({ type: "session.update", session: this.#settings });
    this.#settings = null;
    if (this.muted) samples.fill(0); // Silence, unlike no audio, ends a turn.
    this.#display.level(levelOf(samples));
    this.#send({ type: "input_audio_buffer.append", audio: toBase64(samples.buffer) });
  }

  /** @param {any} event */
  #handle(event) {
    const display = this.#display;
    switch (event.type) {
      case "session.updated":
        this.#configured = true;
        return this.#rest();
      case "input_audio_buffer.speech_started":
        this.#userSpeaks = true;
        this.#interrupt();
        display.append(event.item_id, "user", "");
        return display.state("hearing");
      case "input_audio_buffer.speech_stopped":
        this.#userSpeaks = false;
        return display.state("thinking");
      case "conversation.item.input_audio_transcription.delta":
        return display.append(event.item_id, "user", event.delta);
      case "conversation.item.input_audio_transcription.completed":
        if (!event.transcript.trim()) this.#rest();
        return display.settle(event.item_id, event.transcript);
      case "response.output_audio_transcript.delta":
        return display.append(event.item_id, "assistant", event.delta);
      case "response.output_audio.delta":
        if (event.timings) display.timings(event.timings);
        return this.#play(event.item_id, new Int16Array(fromBase64(event.delta)));
      case "response.done":
        if (event.response.status === "failed") display.problem(event.response.status_details.error.message);
        this.#reply?.player.finish();
        return this.#rest();
      case "error":
        display.problem(event.error.message);
        return this.#rest();
    }
  }

  /** Shows that it is the user's turn, unless someone still speaks. */
  #rest() {
    if (!this.#userSpeaks && (this.#reply?.player.paused ?? true)) this.#display.state("listening");
  }

  /**
   * Late audio of an interrupted reply goes to its paused player, and so is not heard.
   * @param {string} id
   * @param {Int16Array<ArrayBuffer>} samples
   */
  #play(id, samples) {
    if (this.#reply?.id !== id) {
      this.#interrupt();
      this.#reply = { id, player: new StreamPlayer() };
      this.#reply.player.addEventListener("pause", () => this.#rest());
      this.#reply.player.play();
      this.#display.state("speaking");
    }
    this.#reply.player.append(samples);
  }

  /** Audio comes faster than it plays, so only the page knows how much of a reply was heard. */
  #interrupt() {
    if (!this.#reply || this.#reply.player.paused) return;
    const { id, player } = this.#reply;
    player.pause();
    const heard = Math.floor(1000 * player.currentTime);
    this.#send({ type: "conversation.item.truncate", item_id: id, content_index: 0, audio_end_ms: heard });
    this.#display.interrupted(id);
  }
}
