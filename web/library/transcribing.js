// Has the server transcribe a recording, and adds the text to its transcript as it comes.
import { LEVELS_PER_SECOND } from "../audio/pcm.js";
import { CONNECTION_LOST, eventsOf, formOf, request } from "../common/api.js";
import { groupSegments, versionOf } from "../transcript/verbose-json.js";

/** @import {Segment, VerboseJson} from "../transcript/verbose-json.js" */
/** @import {Order, Work} from "./work.js" */

/**
 * It goes on from where an earlier attempt has stopped. The browser reads the file from disk as it uploads it.
 * @param {Work} work
 * @param {Order} order
 * @param {AbortSignal} signal
 */
export async function transcribe(work, order, signal) {
  if (!work.recording) throw new Error("the recording was not kept; choose it again");
  const { route, ...fields } = order.fields;
  const label = route === "translations" ? "Translating…" : "Transcribing…";
  const offset = order.offset > 0 ? String(order.offset) : "";
  const form = formOf({ ...fields, offset, stream: "true", "include[]": "timeline", file: work.recording });
  const response = await request(`v1/audio/${route}`, form, signal);
  work.levels = Array.from({ length: order.offset * LEVELS_PER_SECOND }, (_, at) => work.levels[at] ?? 0);

  /** @type {Segment[]} The last paragraph's, which may go on. */
  let held = [];
  /** @type {VerboseJson | undefined} */
  let latest;
  let isComplete = false;
  try {
    for await (const event of eventsOf(response)) {
      isComplete ||= event.type === "transcript.text.done";
      if (event.type !== "myna.timeline") continue;
      latest = /** @type {VerboseJson} */ (event.transcript);
      for (const level of event.levels) work.levels.push(level);
      const groups = groupSegments([...held, ...latest.segments.flatMap((segment) => unheardPart(segment, order))]);
      held = groups.pop() ?? [];
      if (groups.length > 0) add(work, groups, latest);
      work.activity = { label, seconds: event.progress };
      work.notify();
    }
  } finally {
    if (latest) add(work, [held], latest);
  }
  if (!isComplete) throw new Error(CONNECTION_LOST);
  work.update({ order: null });
}

/**
 * A later attempt starts with the last segment again, since another speaker's may overlap it.
 * @param {Segment} segment
 * @param {Order} order
 * @returns {Segment[]}
 */
function unheardPart(segment, { heardUntil }) {
  const words = segment.words ?? [];
  const first = words.findIndex(({ start, end }) => (start + end) / 2 >= (heardUntil[segment.speaker ?? 0] ?? 0));
  if (first <= 0) return first < 0 && words.length > 0 ? [] : [segment];
  const heard = words.slice(0, first).reduce((end, { word }) => segment.text.indexOf(word, end) + word.length, 0);
  return [{ ...segment, start: words[first].start, text: segment.text.slice(heard), words: words.slice(first) }];
}

/**
 * @param {Work} work
 * @param {Segment[][]} groups
 * @param {VerboseJson} latest
 */
function add(work, groups, { language, task, duration, turns, warnings = [] }) {
  const order = structuredClone(/** @type {Order} */ (work.summary.order));
  for (const { start, end, speaker = 0, words } of groups.flat()) {
    order.offset = start;
    order.heardUntil[speaker] = words?.at(-1)?.end ?? end;
  }
  work.update({
    order,
    duration,
    language: language || work.summary.language,
    translated: task === "translate",
    warnings: [...new Set([...work.summary.warnings, ...warnings])],
  });
  work.transcript.append(versionOf(groups, turns));
}
