// The dialog in which speakers are renamed, merged and given text.
import { byId, element } from "../common/dom.js";
import { counted } from "../common/units.js";
import { extentIn } from "../transcript/paragraphs.js";
import { current } from "./current.js";
import * as text from "./text.js";

const MAX_NAME_LENGTH = 80;

export const dialog = byId("speakers-dialog", HTMLDialogElement);
const list = byId("speakers-list", HTMLElement);

/** Each speaker's count of words, in the order of their numbers. */
function wordCounts() {
  const { paragraphs, names } = current.transcript.version;
  const counts = new Map(Object.keys(names).map((speaker) => [Number(speaker), 0]));
  for (const { speaker, words } of paragraphs)
    if (speaker) counts.set(speaker, (counts.get(speaker) ?? 0) + words.length);
  return new Map([...counts].sort(([a], [b]) => a - b));
}

/** @param {number} speaker */
export function assign(speaker) {
  text.select(current.transcript.assign(text.selection(), speaker));
}

/**
 * @param {number} speaker
 * @param {Map<number, number>} counts
 */
function rowOf(speaker, counts) {
  const { transcript } = current;
  const name = element("input", {
    type: "text",
    dir: "auto",
    maxLength: MAX_NAME_LENGTH,
    value: transcript.version.names[speaker] ?? "",
    placeholder: `Speaker ${speaker}`,
    ariaLabel: `Name of speaker ${speaker}`,
    onchange() {
      transcript.rename(speaker, name.value.trim(), text.selection());
      for (const option of list.querySelectorAll(`option[value="${speaker}"]`))
        option.textContent = transcript.nameOf(speaker);
    },
    onkeydown(event) {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      name.blur();
      dialog.close();
    },
  });
  const others = [...counts.keys()].filter((other) => other !== speaker);
  // Choosing only puts this button in the place of Assign, since an arrow key chooses the next entry of a closed list.
  const merge = element("button", { type: "button", hidden: true, className: "primary" }, "Merge");
  merge.addEventListener("click", () => {
    transcript.merge(speaker, Number(into.value), text.selection());
    draw(Number(into.value));
  });
  const into = element(
    "select",
    {
      ariaLabel: `Merge speaker ${speaker} into`,
      disabled: others.length === 0,
      onchange: () => ([merge.hidden, give.hidden] = [!into.value, Boolean(into.value)]),
    },
    new Option("Merge into…", ""),
    ...others.map((other) => new Option(transcript.nameOf(other), String(other))),
  );
  const give = element("button", { ariaLabel: `Assign to speaker ${speaker}` }, "Assign");
  give.addEventListener("click", () => assign(speaker));
  return element(
    "li",
    { className: text.classOf(speaker) },
    element("b", { className: "figure", ariaHidden: "true" }, String(speaker)),
    name,
    element("span", { className: "hint figure" }, counted(counts.get(speaker) ?? 0, "word")),
    element("label", { className: "choice" }, into),
    merge,
    give,
  );
}

/** @param {number} focused The speaker whose name gets the focus. */
function draw(focused) {
  const counts = wordCounts();
  const speakers = [...counts.keys()];
  list.replaceChildren(...speakers.map((speaker) => rowOf(speaker, counts)));
  const name = list.querySelectorAll("input")[speakers.indexOf(focused)];
  name?.focus();
  name?.select();
}

export function offerSpeakers() {
  const paragraph = current.transcript.paragraphs[text.selection().from.paragraph];
  const [subject, quoted] = text.selectedText()
    ? ["selected words", text.selectedText()]
    : ["paragraph", paragraph.text];
  byId("speakers-subject", HTMLElement).textContent = `Assign gives a speaker the ${subject} “${quoted.slice(0, 200)}”`;
  dialog.showModal();
  draw(paragraph.speaker);
}

byId("speakers-add", HTMLButtonElement).addEventListener("click", () => {
  const speaker = Math.max(0, ...wordCounts().keys()) + 1;
  current.transcript.rename(speaker, "", text.selection());
  draw(speaker);
});

// A paragraph's row takes the pointer only where its speaker's name is drawn.
text.root.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLDivElement) || !target.dataset.speaker || !getSelection()?.isCollapsed) return;
  text.select(extentIn(text.paragraphAt(target), { from: 0, to: 0 }));
  offerSpeakers();
});
