// Shows a video's subtitles as they would be exported. The server cuts the cues, and is asked only for those near the
// playing position, so an edit costs the same in a long transcript as in a short one.
import { element } from "../common/dom.js";
import { current } from "./current.js";
import { cueForm, subtitlesOf } from "./export.js";
import { player } from "./playback.js";

const REACH_SECONDS = 90; // Cues near the edge may lack their neighbours, so only the middle third is played.
const TYPING_PAUSE_MS = 250;

let centre = NaN;
let timer = 0;
let job = new AbortController();

async function refresh() {
  const { work } = current;
  if (!work || player.videoWidth === 0) return;
  centre = player.currentTime;
  job.abort();
  const { signal } = (job = new AbortController());
  const paragraphs = work.transcript.paragraphs.filter(
    ({ start, end }) => end > centre - REACH_SECONDS && start < centre + REACH_SECONDS,
  );
  // No subtitles are better than stale ones, and an export will say what is wrong.
  const cues = await subtitlesOf(work, "vtt", { paragraphs, signal })
    .then(withNamesShown)
    .catch(() => undefined);
  if (!signal.aborted) show(cues);
}

/**
 * A browser does not show WebVTT's voices, so they are written as the other formats write them.
 * @param {Blob} cues
 */
async function withNamesShown(cues) {
  return new Blob([(await cues.text()).replace(/^<v ([^>]*)>/gm, "$1: ")], { type: "text/vtt" });
}

/** @param {Blob} [cues] In WebVTT. */
function show(cues) {
  for (const old of player.querySelectorAll("track")) {
    old.track.mode = "disabled";
    URL.revokeObjectURL(old.src);
    old.remove();
  }
  if (!cues) return;
  const track = element("track", { kind: "subtitles", label: "Transcript", src: URL.createObjectURL(cues) });
  player.append(track);
  track.track.mode = "showing";
}

function refreshSoon() {
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_PAUSE_MS);
}

current.addEventListener("open", () => {
  job.abort();
  show();
});
current.addEventListener("edit", refreshSoon);
cueForm.addEventListener("change", refreshSoon);
player.addEventListener("loadedmetadata", refresh);
player.addEventListener("timeupdate", () => Math.abs(player.currentTime - centre) > REACH_SECONDS / 3 && refresh());
