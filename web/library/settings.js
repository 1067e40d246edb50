// The choices with which recordings are transcribed. Each control is named as the server's field is.
import { byId, valuesOf } from "../common/dom.js";
import { recall, remember } from "../common/session.js";
import { languageName } from "./wording.js";

/** @import {Order} from "./work.js" */

// Whisper's, but for Cantonese, which only its largest models have.
const LANGUAGES = `af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr
  ht hu hy id is it ja jv ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru
  sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh`.split(/\s+/);
const SETTINGS_ITEM = "myna-transcribe-settings";

const form = byId("transcribe-settings", HTMLFormElement);
const speakers = byId("transcribe-speakers", HTMLSelectElement);
const speakerCount = byId("transcribe-speaker-count", HTMLInputElement);

/** @returns {Order} */
export function newOrder() {
  const { speaker_count: count, ...fields } = valuesOf(form);
  if (count) fields.speakers = count.replace(/\s*[-–]\s*/, "-");
  return { fields, offset: 0, heardUntil: {} };
}

/** The button shows a dot while it hides a choice that is not the default. */
function draw() {
  speakerCount.disabled = speakers.value !== "auto";
  const { route, hotwords, track, speaker_count: count } = valuesOf(form);
  const isChanged = Boolean(route === "translations" || hotwords || track || count);
  byId("transcribe-more", HTMLButtonElement).classList.toggle("changed", isChanged);
}

function restore() {
  for (const [name, value] of new URLSearchParams(recall(SETTINGS_ITEM))) {
    const control = form.elements.namedItem(name);
    if (control instanceof HTMLInputElement) control.value = value;
    if (!(control instanceof HTMLSelectElement)) continue;
    control.selectedIndex = Math.max(
      0,
      [...control.options].findIndex((option) => option.value === value),
    );
  }
  draw();
}

const languages = LANGUAGES.map((code) => new Option(languageName(code), code));
byId("transcribe-language", HTMLSelectElement).append(...languages.sort((a, b) => a.text.localeCompare(b.text)));

restore();
byId("transcribe-view", HTMLElement).addEventListener("show", restore); // By then the models are listed.
form.addEventListener("input", () => {
  draw();
  remember(SETTINGS_ITEM, String(new URLSearchParams(valuesOf(form))));
});
form.addEventListener("submit", (event) => event.preventDefault());
