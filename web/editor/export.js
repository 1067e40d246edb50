import { byId, download, stemOf } from "../common/dom.js";
import { attempt } from "../common/notice.js";
import { convert } from "../library/conversions.js";
import { current } from "./current.js";

const dialog = byId("export-dialog", HTMLDialogElement);
export const cueForm = byId("export-form", HTMLFormElement);

/** The layout of subtitles, under the server's names. */
export function cueFields() {
  return Object.fromEntries([...new FormData(cueForm)].map(([name, value]) => [name, String(value)]));
}

export function offerExport() {
  byId("export-rttm", HTMLButtonElement).disabled = !current.transcript.paragraphs.some(({ speaker }) => speaker);
  dialog.showModal();
}

/** @param {HTMLButtonElement} button Its value is the file's extension. */
async function save({ value: extension, dataset }) {
  const { work } = current;
  if (!work) return;
  const format = { response_format: dataset.format ?? extension, paragraphs: dataset.paragraphs ?? "" };
  download(`${stemOf(work.summary.name)}.${extension}`, await convert(work, { ...cueFields(), ...format }));
}

cueForm.addEventListener("submit", ({ submitter }) => {
  if (submitter instanceof HTMLButtonElement && submitter.value) attempt(() => save(submitter));
});
