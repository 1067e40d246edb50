import { request } from "./common/api.js";
import { byId } from "./common/dom.js";
import { attempt } from "./common/notice.js";
import "./views/chat.js";
import "./views/speak.js";
import "./views/talk.js";
import "./views/transcribe.js";

let modelsListed = false;

/** Fills each list of models with those of its role, of which the first is the server's default. */
async function listModels() {
  /** @type {{data: {id: string, role: string}[]}} */
  const { data } = await (await request("v1/models")).json();
  for (const list of document.querySelectorAll("select")) {
    if (!list.dataset.role) continue;
    const ids = data.filter(({ role }) => role === list.dataset.role).map(({ id }) => id);
    const brief = ids.map((id) => id.split("/").at(-1));
    const names = new Set(brief).size === ids.length ? brief : ids;
    list.replaceChildren(...ids.map((id, at) => new Option(names[at], id)));
    if (ids.length === 0) list.add(new Option("None", ""));
  }
  modelsListed = true;
}

/** Shows the view that the address names, and sends it a "show" event. The others keep their state. */
async function showView() {
  const links = [...document.querySelectorAll("nav a")].filter((link) => link instanceof HTMLAnchorElement);
  const viewOf = (/** @type {HTMLAnchorElement} */ link) => byId(`${link.hash.slice(1)}-view`, HTMLElement);
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.setAttribute("aria-current", link === current ? "page" : "false");
    viewOf(link).hidden = link !== current;
  }
  document.title = `${current.textContent} · Myna`;
  if (!modelsListed) await listModels();
  viewOf(current).dispatchEvent(new Event("show"));
}

addEventListener("hashchange", () => attempt(showView));
attempt(showView);
