// What a tab keeps across a reload. A browser that blocks a site's storage throws at any use of it, and then the page
// works without.

/** @type {Map<string, string>} */
const unstored = new Map();

/**
 * @param {string} item
 * @returns {string} Empty if there is none.
 */
export function recall(item) {
  try {
    return unstored.get(item) ?? sessionStorage.getItem(item) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} item
 * @param {string} value
 */
export function remember(item, value) {
  try {
    sessionStorage.setItem(item, value);
  } catch {
    unstored.set(item, value);
  }
}
