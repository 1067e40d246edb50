// The list of this browser's transcripts, with those that are in the queue.
import { byId, element, icon, setText } from "../common/dom.js";
import { attempt } from "../common/notice.js";
import { clock } from "../common/units.js";
import { library } from "./library.js";
import { cancel } from "./queue.js";
import { factsOf, stateOf } from "./wording.js";

/** @import {Work} from "./work.js" */

const DATES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const list = byId("library-list", HTMLElement);

/** @param {Work} work */
async function deleteIfConfirmed(work) {
  if (!confirm(`Delete “${work.summary.name}” and its edits from this browser?`)) return;
  cancel(work);
  await library.delete(work);
  byId("transcribe-choose", HTMLButtonElement).focus();
}

/**
 * @param {Work} work
 * @param {(work: Work) => Promise<void>} open
 */
function rowOf(work, open) {
  const [name, facts] = [element("strong", {}), element("span", { className: "hint" })];
  const opener = element(
    "button",
    { className: "quiet titles", onclick: () => attempt(() => open(work)) },
    name,
    facts,
  );
  const date = element("span", { className: "hint figure" });
  const remover = element("button", { className: "quiet round", title: "Delete" }, icon("bin"));
  remover.addEventListener("click", () => attempt(() => deleteIfConfirmed(work)));
  const row = element("li", {}, opener, date, remover);
  const draw = () => {
    const { summary, activity, failure, unstored } = work;
    const state = `${stateOf(work)} ${activity?.seconds ? clock(activity.seconds) : ""}`.trim();
    setText(name, summary.name);
    setText(facts, [unstored.text && "Not saved", state, failure, ...factsOf(work)].filter(Boolean).join(" · "));
    setText(date, DATES.format(summary.created));
    remover.ariaLabel = `Delete ${summary.name}`;
    row.className = failure || unstored.text ? "failed" : activity ? "active" : "";
  };
  return { row, draw };
}

/**
 * Keeps the list up to date while it is in sight. Its rows stay, so that one can keep the focus.
 * @param {(work: Work) => Promise<void>} open
 * @returns {() => void} Draws it, for when it comes into sight.
 */
export function listWorks(open) {
  /** @type {WeakMap<Work, ReturnType<typeof rowOf>>} */
  const entries = new WeakMap();
  const draw = () => {
    if (byId("transcribe-home", HTMLElement).hidden) return;
    const rows = library.works.map((work) => {
      const entry = entries.get(work) ?? rowOf(work, open);
      entries.set(work, entry);
      entry.draw();
      return entry.row;
    });
    const isSame = rows.length === list.childElementCount && rows.every((row, at) => row === list.children[at]);
    if (!isSame) list.replaceChildren(...rows);
    byId("library", HTMLElement).hidden = rows.length === 0;
  };
  library.addEventListener("change", draw);
  return draw;
}
