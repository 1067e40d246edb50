import { eventsOf, request } from "../common/api.js";
import { byId, element, keepingEnd, relabel } from "../common/dom.js";
import { renderMarkdown } from "../common/markdown.js";
import { attempt } from "../common/notice.js";
import { counted, delay } from "../common/units.js";

const log = byId("chat-log", HTMLElement);
const form = byId("chat-form", HTMLFormElement);
const input = byId("chat-text", HTMLTextAreaElement);
const sendButton = byId("chat-send", HTMLButtonElement);

/** @type {{role: "user" | "assistant", content: string}[]} */
let history = [];
/** @type {AbortController | null} */
let job = null;

/** The model's message, while it grows. */
class Answer {
  content = "";
  reasoning = "";
  #thoughts = element("p", { dir: "auto" });
  #fold = element("details", { hidden: true }, element("summary", {}, "Reasoning"), this.#thoughts);
  #body = element("div", { className: "prose" });
  #frame = 0;
  // A screen reader waits with a busy message until it is whole.
  root = element("article", { className: "assistant", ariaLabel: "Myna", ariaBusy: "true" }, this.#fold, this.#body);

  /** @param {{content?: string | null, reasoning_content?: string | null}} delta */
  add(delta) {
    this.content += delta.content ?? "";
    this.reasoning += delta.reasoning_content ?? "";
    this.#frame ||= requestAnimationFrame(() => keepingEnd(log, () => this.#draw()));
  }

  /** @param {string} remark */
  finish(remark) {
    cancelAnimationFrame(this.#frame);
    keepingEnd(log, () => {
      this.#draw();
      this.root.append(element("footer", { className: "hint" }, remark));
    });
    this.root.ariaBusy = "false";
  }

  #draw() {
    this.#frame = 0;
    this.#thoughts.textContent = this.reasoning.trim();
    this.#fold.hidden = !this.#thoughts.textContent;
    this.#body.replaceChildren(...renderMarkdown(this.content));
  }
}

/**
 * Resolves to a remark on its length and speed.
 * @param {Answer} answer
 * @param {typeof history} messages
 * @param {AbortSignal} signal
 */
async function receiveAnswer(answer, messages, signal) {
  const began = performance.now();
  const model = byId("chat-model", HTMLSelectElement).value;
  const body = { model, messages, truncate: true, stream: true, stream_options: { include_usage: true } };
  let [tokens, cutShort] = [0, false];
  let notes = /** @type {string[]} */ ([]);
  for await (const { choices, usage, warnings } of eventsOf(await request("v1/chat/completions", body, signal))) {
    answer.add(choices[0]?.delta ?? {});
    cutShort ||= choices[0]?.finish_reason === "length";
    tokens = usage?.completion_tokens ?? tokens;
    notes = warnings ?? notes;
  }
  const remark = `${counted(tokens, "token")} in ${delay(performance.now() - began)}`;
  return [cutShort ? `${remark}, cut short at the limit` : remark, ...notes].join("; ");
}

/** @param {string} content */
async function send(content) {
  const messages = history; // "New chat" replaces the history, and leaves this one to the answer that it stops.
  const question = element("article", { className: "user", ariaLabel: "You", dir: "auto" }, content);
  const answer = new Answer();
  log.append(question, answer.root);
  log.scrollTop = log.scrollHeight;
  input.value = "";
  job = new AbortController();
  relabel(sendButton, "stop", "Stop");
  try {
    answer.finish(await receiveAnswer(answer, [...messages, { role: "user", content }], job.signal));
  } catch (error) {
    answer.finish(job.signal.aborted ? "Stopped" : "Not finished");
    throw error;
  } finally {
    job = null;
    relabel(sendButton, "send", "Send");
    if (answer.content || answer.reasoning) {
      messages.push({ role: "user", content }, { role: "assistant", content: answer.content });
    } else if (messages === history) {
      // With no answer at all, the message goes back to be sent again.
      question.remove();
      answer.root.remove();
      input.value = [content, input.value].filter(Boolean).join("\n");
    }
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (job) job.abort();
  else if (input.value.trim()) attempt(() => send(input.value.trim()));
});
input.addEventListener("keydown", (event) => {
  if (event.key === "Escape") job?.abort();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!job) form.requestSubmit();
});
byId("chat-new", HTMLButtonElement).addEventListener("click", () => {
  job?.abort();
  history = [];
  log.replaceChildren();
  input.focus();
});
