// The server speaks at most 4,096 characters a request, so a chapter goes in parts.

const LONGEST_PART = 4096;

/** Where a part may end, from best to worst, with the seconds of silence that the server would leave there. */
const BREAKS = [
  { pattern: /\n\s*\n/g, pause: 0.6 },
  // A full stop after a short word or a capital may be an abbreviation's, as in "Mr. Lee".
  { pattern: /(?:\p{Ll}{4}\.|[!?])["'”’»)]*\s+(?!\p{Ll}|\s)|[。！？][」』”]*/gu, pause: 0.2 },
  { pattern: /[,;:.]\s|[，、；]/g, pause: 0.06 },
  { pattern: /\s/g, pause: 0 },
  { pattern: /[^\uD800-\uDBFF]/g, pause: 0 }, // Anywhere but inside a character.
];

/** @param {string} text One that is too long. */
function firstPartOf(text) {
  const room = text.slice(0, LONGEST_PART);
  for (const { pattern, pause } of BREAKS) {
    const last = [...room.matchAll(pattern)].at(-1);
    const end = last ? last.index + last[0].length : 0;
    if (end > LONGEST_PART / 4) return { text: room.slice(0, end), pause };
  }
  return { text: room, pause: 0 };
}

/**
 * The parts join to the whole text. Each has the pause that follows it.
 * @param {string} text
 * @returns {Generator<{text: string, pause: number}>}
 */
export function* partsOf(text) {
  let rest = text;
  while (rest.length > LONGEST_PART) {
    const part = firstPartOf(rest);
    yield part;
    rest = rest.slice(part.text.length);
  }
  yield { text: rest, pause: 0 };
}
