// Between paragraphs and the segments of verbose_json, in which the server gives and takes a transcript.
import { paragraphOf } from "./paragraphs.js";
import { endsSentence, sharedOut } from "./timing.js";
import { spaceBetween, wordSpans } from "./words.js";

/** @import {Paragraph} from "./paragraphs.js" */
/** @import {Passage} from "./timing.js" */
/** @import {Transcript, Version} from "./transcript.js" */
/** @import {Times, Word} from "./words.js" */

/** @typedef {{speaker?: number, speaker_name?: string}} Label */
/** @typedef {Times & {word: string, probability?: number, overlapped?: boolean}} JsonWord */
/**
 * @typedef {Times & Label & {text: string, language?: string, mismatch?: string, starts_paragraph?: boolean,
 *   words?: JsonWord[]}} Segment
 */
/**
 * @typedef {{task: string, language: string, duration: number, segments: Segment[],
 *   turns?: (Times & Label & {speaker: number})[], warnings?: string[]}} VerboseJson
 */

const PARAGRAPH_PAUSE_SECONDS = 1.5;
const PARAGRAPH_CHARACTERS = 200; // Then it ends with its sentence, or at three times as many without one.

/**
 * Groups segments into paragraphs: as they are marked, or else at pauses and at the ends of sentences.
 * @param {Segment[]} segments
 */
export function groupSegments(segments) {
  const areMarked = segments.some((segment) => segment.starts_paragraph);
  /** @type {Segment[][]} */
  const groups = [];
  let length = 0;
  for (const [at, segment] of segments.entries()) {
    const last = segments[at - 1];
    const isFull = length >= PARAGRAPH_CHARACTERS * (last && endsSentence(last.text) ? 1 : 3);
    const breaks = areMarked
      ? segment.starts_paragraph
      : isFull || segment.start - last?.end >= PARAGRAPH_PAUSE_SECONDS;
    if (!last || last.speaker !== segment.speaker || breaks) {
      groups.push([]);
      length = 0;
    }
    groups[groups.length - 1].push(segment);
    length += segment.text.length;
  }
  return groups;
}

/**
 * @param {Segment[][]} groups
 * @param {VerboseJson["turns"]} turns
 * @returns {Version}
 */
export function versionOf(groups, turns = []) {
  const named = [...groups.flat(), ...turns].filter((label) => label.speaker_name);
  return {
    paragraphs: groups.map(paragraphFrom).filter(({ words }) => words.length > 0),
    names: Object.fromEntries(named.map((label) => [label.speaker, label.speaker_name])),
    turns: turns.map(({ start, end, speaker }) => ({ start, end, speaker })),
  };
}

/** @param {Segment[]} segments */
function paragraphFrom(segments) {
  /** @type {Passage} */
  const line = { text: "", words: [] };
  for (const segment of segments) addSegment(line, segment);
  return paragraphOf(line, { start: 0, speaker: 0, language: "", segment: 0 });
}

/**
 * @param {Passage} line
 * @param {Segment} segment
 */
function addSegment(line, { start, end, text, language = "", speaker = 0, mismatch, words = [] }) {
  const traits = { speaker, language, segment: start };
  const from = line.text.length;
  if (from > 0) line.text += /^\s/.test(text) ? " " : spaceBetween(line.text, text);
  line.text += text.trim().replace(/\s+/g, " ");

  // The words come without their spaces, so each is looked up in the text.
  let to = from;
  /** @type {Word[]} */
  const found = [];
  for (const { word, start, end, probability = 1, overlapped } of words) {
    const spelt = word.trim();
    const at = line.text[to] === " " ? to + 1 : to;
    if (!spelt || !line.text.startsWith(spelt, at)) continue;
    to = at + spelt.length;
    found.push({ from: at, to, start, end, probability, overlapped, ...traits });
  }
  const whole = { from: 0, to: 1, start, end, ...traits };
  const timed =
    to === line.text.length ? found : sharedOut([whole], wordSpans(line.text, { from, to: line.text.length }));
  for (const word of timed) line.words.push({ ...word, mismatch });
}

/**
 * @param {Transcript} transcript
 * @param {{language: string, translated: boolean}} recording
 * @param {Paragraph[]} paragraphs All of its own, or some.
 * @returns {VerboseJson}
 */
export function toVerboseJson({ version, duration }, { language, translated }, paragraphs = version.paragraphs) {
  const labelOf = (/** @type {number} */ speaker) => ({ speaker, speaker_name: version.names[speaker] || undefined });
  const segments = paragraphs.flatMap((paragraph) =>
    segmentsOf(paragraph).map((segment) => ({ ...segment, ...(paragraph.speaker ? labelOf(paragraph.speaker) : {}) })),
  );
  return {
    task: translated ? "translate" : "transcribe",
    language,
    duration,
    segments: segments.sort((a, b) => a.start - b.start),
    turns: version.turns.length > 0 ? version.turns.map((turn) => ({ ...turn, ...labelOf(turn.speaker) })) : undefined,
  };
}

/**
 * Takes the speakers out. A change of speaker still starts a paragraph, so that no subtitle mixes two of them.
 * @param {VerboseJson} saved
 * @returns {VerboseJson}
 */
export function withoutSpeakers(saved) {
  const segments = saved.segments.map(({ speaker, speaker_name: _, ...segment }, at) =>
    speaker === saved.segments[at - 1]?.speaker ? segment : { ...segment, starts_paragraph: true },
  );
  return { ...saved, segments, turns: undefined };
}

/**
 * The recogniser's segments, as far as the edits have left them. Where overlapping speech was joined and time runs
 * backwards, another begins.
 * @param {Paragraph} paragraph
 * @returns {Segment[]}
 */
function segmentsOf({ text, words }) {
  const starts = [...words.keys()].filter((at) => {
    const [last, word] = [words[at - 1], words[at]];
    return !last || last.segment !== word.segment || last.mismatch !== word.mismatch || word.start < last.start;
  });
  return starts.map((first, at) => {
    const own = words.slice(first, starts[at + 1]);
    const spoken = text.slice(words[first - 1]?.to ?? 0, own.at(-1)?.to).replace(/\s+/g, " ");
    return {
      start: own[0].start,
      end: own.reduce((latest, word) => Math.max(latest, word.end), 0),
      text: first === 0 ? spaceBetween(".", spoken) + spoken : spoken,
      language: own[0].language || undefined,
      mismatch: own[0].mismatch,
      starts_paragraph: first === 0 || undefined,
      words: own.map(({ from, to, start, end, probability, overlapped }) => {
        return { word: text.slice(from, to), start, end, probability, overlapped };
      }),
    };
  });
}
