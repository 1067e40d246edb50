// The server reads and writes every format of transcript, so the page needs no parser or writer of its own.
import { formOf, request } from "../common/api.js";
import { groupSegments, toVerboseJson, versionOf, withoutSpeakers } from "../transcript/verbose-json.js";
import { Work } from "./work.js";

/** @import {Paragraph} from "../transcript/paragraphs.js" */
/** @import {VerboseJson} from "../transcript/verbose-json.js" */

const ROUTE = "v1/audio/conversions";
const NAMED_FORMATS = ["html", "rttm"]; // These need the recording's name. Plain text would get it as a heading.

/** @param {File} file */
export function isTranscriptFile(file) {
  return /\.(json|srt|vtt)$/i.test(file.name);
}

/** @param {File} file */
export async function readTranscriptFile(file) {
  /** @type {VerboseJson} */
  const saved = await (await request(ROUTE, formOf({ response_format: "verbose_json", file }))).json();
  const work = Work.create(file.name, null);
  const { language, duration, warnings = [] } = saved;
  work.update({ language, duration, warnings, translated: saved.task === "translate" });
  // Someone has chosen where the subtitles are cut, and a paragraph for each keeps those cuts.
  const areCues = !/\.json$/i.test(file.name);
  const groups = areCues ? saved.segments.map((cue) => [cue]) : groupSegments(saved.segments);
  work.transcript.reset(versionOf(groups, saved.turns));
  return work;
}

/**
 * @param {Work} work
 * @param {Record<string, string>} fields The format, and the layout of its cues.
 * @param {{paragraphs?: Paragraph[], omitsSpeakers?: boolean, signal?: AbortSignal}} [options] Without paragraphs, all
 *   are written.
 */
export async function convert({ transcript, summary }, fields, { paragraphs, omitsSpeakers, signal } = {}) {
  const name = NAMED_FORMATS.includes(fields.response_format) ? summary.name : undefined;
  const saved = toVerboseJson(transcript, summary, paragraphs);
  const content = JSON.stringify({ file: name, ...(omitsSpeakers ? withoutSpeakers(saved) : saved) });
  const file = new File([content], "transcript.json");
  return (await request(ROUTE, formOf({ ...fields, file }), signal)).blob();
}
