import { byId, find, relabel } from "../common/dom.js";
import { attempt } from "../common/notice.js";
import { clock } from "../common/units.js";
import { LEVELS_PER_SECOND } from "./pcm.js";

/** @typedef {HTMLMediaElement | import("./player.js").StreamPlayer} Player */

const BAR_PITCH = 5; // Pixels.
const SKIP_SECONDS = 5;

/** A play button, a waveform to seek in, and a clock. */
export class Deck {
  /** @type {Player | undefined} */
  #player;
  /** @type {number[]} */
  #levels = [];
  #frame = 0;
  #stale = false;
  #button;
  #waveform;
  #slider;
  #clock;
  #onTime;

  /**
   * @param {HTMLElement} root
   * @param {(seconds: number) => void} [onTime] Told the position in every frame in which it may have changed.
   */
  constructor(root, onTime) {
    root.append(byId("deck-template", HTMLTemplateElement).content.cloneNode(true));
    this.#button = find(root, "button", HTMLButtonElement);
    this.#waveform = find(root, ".waveform", HTMLElement);
    this.#slider = find(root, "input", HTMLInputElement);
    this.#clock = find(root, ".figure", HTMLElement);
    this.#onTime = onTime;

    this.#button.addEventListener("click", () => this.toggle());
    this.#slider.addEventListener("input", () => this.seek(this.#slider.valueAsNumber * this.duration));
    this.#slider.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.redraw()).observe(this.#waveform);
  }

  /** Seconds. A file's own figure is there before its levels are, but some files have none. */
  get duration() {
    const stated = this.#player?.duration ?? 0;
    return Math.max(Number.isFinite(stated) ? stated : 0, this.#levels.length / LEVELS_PER_SECOND);
  }

  /** @param {Player} player */
  load(player) {
    this.#player?.pause();
    this.#player = player;
    this.#levels = [];
    for (const type of ["play", "pause", "seeked", "durationchange"])
      player.addEventListener(type, () => this.redraw());
    this.redraw();
  }

  /** @param {number[]} levels */
  addLevels(levels) {
    for (const level of levels) this.#levels.push(level);
    this.redraw();
  }

  /** @param {number[]} levels All of them. They are not copied. */
  showLevels(levels) {
    this.#levels = levels;
    this.redraw();
  }

  redraw() {
    this.#stale = true;
    this.#drawSoon();
  }

  /** @param {number} seconds */
  seek(seconds) {
    if (this.#player) this.#player.currentTime = Math.max(0, Math.min(seconds, this.duration));
    this.#drawSoon();
  }

  /** @param {1 | -1} direction */
  skip(direction) {
    this.seek((this.#player?.currentTime ?? 0) + direction * SKIP_SECONDS);
  }

  toggle() {
    attempt(async () => {
      if (!this.#player?.paused) return this.#player?.pause();
      try {
        await this.#player.play();
      } catch (error) {
        if (!(error instanceof DOMException) || error.name !== "NotSupportedError") throw error;
        this.#player.pause();
        throw new Error("This browser cannot play that kind of file. The transcript is not affected.");
      }
    });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === "ArrowLeft") this.skip(-1);
    else if (event.key === "ArrowRight") this.skip(1);
    else if (event.key === " ") this.toggle();
    else return;
    event.preventDefault();
  }

  #drawSoon() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#stale) this.#drawBars();
      if (this.#player) this.#drawPosition(this.#player);
    });
  }

  /** @param {Player} player */
  #drawPosition({ currentTime, paused }) {
    const share = this.duration > 0 ? currentTime / this.duration : 0;
    this.#slider.valueAsNumber = share;
    this.#waveform.style.setProperty("--played", `${100 * share}%`);
    const time = `${clock(currentTime)} / ${clock(this.duration)}`;
    if (time !== this.#clock.textContent) {
      this.#clock.textContent = time;
      this.#slider.setAttribute("aria-valuetext", time.replace("/", "of"));
    }
    this.#onTime?.(currentTime);
    if (!paused) this.#drawSoon();
  }

  /** A bar shows the mean of its levels: over a long recording, their peak would be the same everywhere. */
  #drawBars() {
    this.#stale = false;
    relabel(this.#button, this.#player?.paused ? "play" : "pause", this.#player?.paused ? "Play" : "Pause");
    const { clientWidth: width, clientHeight: height } = this.#waveform;
    const count = Math.floor(width / BAR_PITCH);
    const levelsPerBar = (this.duration * LEVELS_PER_SECOND) / count;
    const bars = Array.from({ length: count }, (_, bar) => {
      const levels = this.#levels.slice(Math.floor(bar * levelsPerBar), Math.ceil((bar + 1) * levelsPerBar));
      return (levels.reduce((sum, level) => sum + level, 0) / (levels.length || 1)) ** 1.5;
    });
    const scale = (height - 2 * BAR_PITCH) / Math.max(...bars, 100); // The floor keeps silence flat.
    const pitch = width / count;
    const strokes = bars.map((bar, at) => `M${(at + 0.5) * pitch} ${(height - bar * scale) / 2}v${bar * scale}`);
    for (const path of this.#waveform.querySelectorAll("path")) path.setAttribute("d", strokes.join(""));
  }
}
