import { wakeSpeaker } from "../audio/player.js";
import { listVoices } from "../common/api.js";
import { byId, element, keepingEnd, relabel } from "../common/dom.js";
import { attempt, showNotice } from "../common/notice.js";
import { delay } from "../common/units.js";
import { Conversation } from "./conversation.js";

const STATES = {
  off: ["Ready", "Press the button, and just talk."],
  connecting: ["Connecting…", "Allow the microphone if the browser asks."],
  listening: ["Listening", "Say something."],
  hearing: ["Listening", "Pause when you are done."],
  thinking: ["Thinking", "The reply is on its way."],
  speaking: ["Speaking", "Speak to interrupt."],
};

const orb = byId("talk-start", HTMLButtonElement);
const log = byId("talk-log", HTMLElement);
const mute = byId("talk-mute", HTMLInputElement);
const lists = {
  asr: byId("talk-asr", HTMLSelectElement),
  llm: byId("talk-model", HTMLSelectElement),
  voice: byId("talk-voice", HTMLSelectElement),
};

/** @type {Map<string, HTMLElement>} By the id of their item. */
const messages = new Map();
/** @type {AbortController | null} */
let call = null;

/** @param {keyof typeof STATES} state */
function showState(state) {
  orb.dataset.state = state;
  [byId("talk-state", HTMLElement).textContent, byId("talk-hint", HTMLElement).textContent] = STATES[state];
}

/** @type {import("./conversation.js").Display} */
const display = {
  state: showState,
  problem: showNotice,

  level(level) {
    orb.style.setProperty("--level", (level / 255).toFixed(2));
  },

  append(id, role, text) {
    keepingEnd(log, () => {
      if (!messages.has(id)) {
        const ariaLabel = role === "user" ? "You" : "Myna";
        messages.set(id, log.appendChild(element("article", { className: role, ariaLabel, dir: "auto" })));
      }
      const message = messages.get(id);
      if (text) message?.append(message.hasChildNodes() ? text : text.trimStart());
    });
  },

  settle(id, text) {
    keepingEnd(log, () => (text.trim() ? messages.get(id)?.replaceChildren(text.trim()) : messages.get(id)?.remove()));
  },

  interrupted(id) {
    keepingEnd(log, () => messages.get(id)?.classList.add("interrupted"));
  },

  timings(timings) {
    byId("delay-total", HTMLElement).textContent = delay(timings.total_ms);
    const parts = byId("delay-bar", HTMLElement).querySelectorAll("i");
    for (const [at, figure] of [...byId("delay-stages", HTMLElement).querySelectorAll("dd")].entries()) {
      const milliseconds = timings[figure.dataset.timing ?? ""];
      figure.textContent = delay(milliseconds);
      parts[at].style.flexGrow = String(milliseconds);
    }
  },
};

/** @param {boolean} active */
function showCall(active) {
  relabel(orb, active ? "stop" : "microphone", active ? "Stop talking" : "Start talking");
  for (const list of Object.values(lists)) list.disabled = active;
  showState(active ? "connecting" : "off");
  display.level(0);
}

async function talk() {
  wakeSpeaker();
  const conversation = new Conversation(display);
  conversation.muted = mute.checked;
  mute.onchange = () => (conversation.muted = mute.checked);
  messages.clear();
  log.replaceChildren();
  call = new AbortController();
  showCall(true);
  try {
    await conversation.run({ asr: lists.asr.value, llm: lists.llm.value, voice: lists.voice.value }, call.signal);
  } finally {
    call = null;
    showCall(false);
  }
}

showCall(false);
orb.addEventListener("click", () => (call ? call.abort() : attempt(talk)));
// The microphone is never left open out of sight.
addEventListener("hashchange", () => call?.abort());
byId("talk-view", HTMLElement).addEventListener("show", () => attempt(() => listVoices(lists.voice, "")));
