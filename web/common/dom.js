// Text reaches the page only as text nodes: nothing here or elsewhere parses HTML.

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`The page has no ${type.name} at ${selector}.`);
  return found;
}

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  return find(document, `#${id}`, type);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} name A symbol of index.html. */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  return svg;
}

/**
 * Leaves a text that is right already, which a screen reader would otherwise announce again.
 * @param {Element} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Changes what a button offers, so that one button can start and stop, and keep the focus.
 * @param {HTMLButtonElement} button
 * @param {string} icon A symbol of index.html.
 * @param {string} label
 */
export function relabel(button, icon, label) {
  find(button, "use", SVGUseElement).setAttribute("href", `#i-${icon}`);
  const visible = button.querySelector("span");
  if (visible) setText(visible, label);
  else button.setAttribute("aria-label", label);
}

/**
 * Makes a change to a log, and stays at its end unless the reader has scrolled back.
 * @param {HTMLElement} log
 * @param {() => void} change
 */
export function keepingEnd(log, change) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 48;
  change();
  if (atEnd) log.scrollTop = log.scrollHeight;
}

/**
 * Calls `use` with the files that the user picks with the buttons, even the same ones twice.
 * @param {HTMLInputElement} input
 * @param {HTMLButtonElement[]} buttons
 * @param {(...files: File[]) => void} use
 */
export function onFileChosen(input, buttons, use) {
  for (const button of buttons) button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length > 0) use(...files);
  });
}

/**
 * What a form's controls hold, by their names.
 * @param {HTMLFormElement} form
 */
export function valuesOf(form) {
  return Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
}

/** @param {string} name A file's. */
export function stemOf(name) {
  return name.replace(/(?<=.)\.[^.]*$/, "");
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
