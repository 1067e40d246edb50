// Requests to the server. Paths are relative, so that the page also works under a proxy's prefix.
import { byId } from "./dom.js";
import { recall, remember } from "./session.js";

const KEY_ITEM = "myna-api-key";
export const NO_ANSWER = "The server does not answer. Check that “myna serve” is still running.";
export const CONNECTION_LOST = "The connection to the server was lost. Check that “myna serve” is still running.";

/** Resolves to whether the user gave a key. It is kept until the tab closes. */
async function askForKey() {
  const dialog = byId("key-dialog", HTMLDialogElement);
  const input = byId("key", HTMLInputElement);
  if (!dialog.open) {
    byId("key-hint", HTMLElement).textContent = recall(KEY_ITEM)
      ? "The server refused that key. Try another."
      : "Whoever started the server chose it. It is kept until you close this tab.";
    input.value = dialog.returnValue = "";
    dialog.showModal();
  }
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue) remember(KEY_ITEM, input.value.trim());
  return Boolean(dialog.returnValue);
}

/**
 * The browser tells of any failure of the network with a TypeError that names no cause.
 * @param {string} message
 * @returns {(error: unknown) => never}
 */
function explainedAs(message) {
  return (error) => {
    throw error instanceof TypeError ? new Error(message) : error;
  };
}

/**
 * Throws the server's message unless it succeeds.
 * @param {string} path
 * @param {FormData | object} [body] An object is sent as JSON.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
export async function request(path, body, signal) {
  const key = recall(KEY_ITEM);
  const isJson = body && !(body instanceof FormData);
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { ...(key && { Authorization: `Bearer ${key}` }), ...(isJson && { "Content-Type": "application/json" }) },
    body: isJson ? JSON.stringify(body) : body,
    signal,
  }).catch(explainedAs(NO_ANSWER));

  if (response.ok) return response;
  if (response.status === 401 && (await askForKey())) return request(path, body, signal);
  const answer = await response.json().catch(() => null); // A proxy's error is not JSON.
  throw new Error(answer?.error?.message ?? `The server answered with status ${response.status}.`);
}

/** @param {Record<string, string | File>} fields Empty ones are left out, so that the server's defaults hold. */
export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) form.set(name, value);
  return form;
}

/**
 * A response's body, as it arrives.
 * @param {Response} response
 * @returns {AsyncGenerator<Uint8Array>}
 */
export async function* chunksOf(response) {
  const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
  for (;;) {
    const { value } = await reader.read().catch(explainedAs(CONNECTION_LOST));
    if (!value) return;
    yield value;
  }
}

/**
 * The JSON of each server-sent event, which the server writes on one line. Throws one that holds an error.
 * @param {Response} response
 * @returns {AsyncGenerator<any>}
 */
export async function* eventsOf(response) {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of chunksOf(response)) {
    const lines = (unfinished + decoder.decode(chunk, { stream: true })).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data: {"))) {
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
}

/**
 * A browser cannot set a WebSocket's headers, so the key goes as a subprotocol, which allows fewer characters.
 * @param {string} model
 */
export function openRealtime(model) {
  const key = recall(KEY_ITEM);
  if (key && /[()<>@,;:\\"/[\]?={}]/.test(key)) {
    throw new Error('To talk from a browser, the API key must have none of ( ) < > @ , ; : \\ " / [ ] ? = { }.');
  }
  const url = new URL(`v1/realtime?${new URLSearchParams({ model })}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url, key ? ["realtime", `openai-insecure-api-key.${key}`] : ["realtime"]);
}

/**
 * Fills a list with a speech model's voices, and resolves to whether the model can clone one.
 * Asking may load the model, so it waits until a view needs the list.
 * @param {HTMLSelectElement} list
 * @param {string} model Empty for the default.
 */
export async function listVoices(list, model) {
  const response = await request(`v1/audio/voices?${new URLSearchParams({ model })}`);
  /** @type {{voices: {id: string, name: string}[], can_clone: boolean}} */
  const { voices, can_clone } = await response.json();
  list.replaceChildren(...voices.map(({ id, name }) => new Option(name, id, false, id === list.value)));
  return can_clone;
}
