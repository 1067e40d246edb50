import { byId } from "./dom.js";

const notice = byId("notice", HTMLElement);

/** @param {string} message */
export function showNotice(message) {
  notice.hidden = false;
  byId("notice-text", HTMLElement).textContent = message;
}

function clearNotice() {
  notice.hidden = true;
}

/**
 * Runs what the user asked for, and says why if it fails. Being cancelled is no failure.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  clearNotice();
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    if (error.name !== "AbortError") showNotice(error.message);
  }
}

byId("notice-close", HTMLButtonElement).addEventListener("click", clearNotice);
