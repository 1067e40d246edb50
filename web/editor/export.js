import { byId, download, stemOf, valuesOf } from "../common/dom.js";
import { attempt } from "../common/notice.js";
import { convert } from "../library/conversions.js";
import { current } from "./current.js";

/** @import {Work} from "../library/work.js" */
/** @import {Paragraph} from "../transcript/paragraphs.js" */

const dialog = byId("export-dialog", HTMLDialogElement);
export const cueForm = byId("export-form", HTMLFormElement);
const names = byId("export-names", HTMLInputElement);

/**
 * Subtitles, as the dialog's choices have them.
 * @param {Work} work
 * @param {string} format
 * @param {{paragraphs?: Paragraph[], signal?: AbortSignal}} [options]
 */
export function subtitlesOf(work, format, options) {
  const fields = { ...valuesOf(cueForm), response_format: format };
  return convert(work, fields, { ...options, omitsSpeakers: !names.checked });
}

export function offerExport() {
  const hasSpeakers = current.transcript.paragraphs.some(({ speaker }) => speaker);
  byId("export-rttm", HTMLButtonElement).disabled = names.disabled = !hasSpeakers;
  dialog.showModal();
}

/** @param {HTMLButtonElement} button Its value is the file's extension. */
async function save(button) {
  const { work } = current;
  if (!work) return;
  const { format = button.value, paragraphs = "" } = button.dataset;
  const content = button.closest("#export-subtitle-formats")
    ? subtitlesOf(work, format)
    : convert(work, { response_format: format, paragraphs });
  download(`${stemOf(work.summary.name)}.${button.value}`, await content);
}

cueForm.addEventListener("submit", ({ submitter }) => {
  if (submitter instanceof HTMLButtonElement && submitter.value) attempt(() => save(submitter));
});
