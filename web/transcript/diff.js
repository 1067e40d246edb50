/** @typedef {{x: number, y: number, previous: Match | null}} Match A pair of equal items, linked to the pair before. */
/** @typedef {{x: number, y: number, last: Match | null}} Path It has passed x items of one list and y of the other. */

const MAX_PATHS = 1000;
const MAX_CHANCE_MATCHES = 3;

/**
 * The indices of the items that two lists have in common, by Myers's algorithm. After a thousand differences it
 * keeps only the path that has come furthest, so that the time grows linearly however unlike the lists are.
 * @param {string[]} a
 * @param {string[]} b
 * @returns {[number, number][]} In rising order.
 */
export function commonItems(a, b) {
  /** @type {Path[]} */
  let paths = [{ x: 0, y: 0, last: null }];
  for (;;) {
    for (const path of paths) {
      while (path.x < a.length && a[path.x] === b[path.y])
        path.last = { x: path.x++, y: path.y++, previous: path.last };
    }
    const furthest = paths.reduce((best, path) => (path.x + path.y > best.x + best.y ? path : best));
    if (furthest.x === a.length && furthest.y === b.length) return pairsUpTo(furthest.last);
    paths = skippingOne(paths.length > MAX_PATHS ? [furthest] : paths, a.length, b.length);
  }
}

/**
 * Drops the few matches that lie between a gain of items and a loss. They would have moved, as "I" does from "I needed
 * to die" to "Neither did I", so it is likelier that the whole stretch was replaced.
 * @param {[number, number][]} pairs From `commonItems`.
 * @param {[number, number]} lengths Of the two lists.
 * @param {(x: number) => boolean} isCertain Whether a match of that item of the first list is never chance.
 */
export function withoutChanceMatches(pairs, lengths, isCertain) {
  /** @type {[number, number][]} */
  const kept = [];
  const shiftOf = (/** @type {[number, number] | undefined} */ pair) => (pair ? pair[1] - pair[0] : 0);
  for (const pair of [...pairs, lengths]) {
    for (let count = 1; count <= Math.min(MAX_CHANCE_MATCHES, kept.length); count++) {
      const [first, last] = [kept[kept.length - count], kept[kept.length - 1]];
      if (isCertain(first[0])) break;
      const [before, after] = [shiftOf(first) - shiftOf(kept.at(-count - 1)), shiftOf(pair) - shiftOf(last)];
      // A move by one item casts doubt on two matches at most.
      if (before * after < 0 && count <= 2 * Math.min(Math.abs(before), Math.abs(after))) {
        kept.length -= count;
        count = 0;
      }
    }
    kept.push(pair);
  }
  return kept.slice(0, -1);
}

/**
 * Extends the paths by an item of either list, and keeps the furthest on each diagonal.
 * @param {Path[]} paths
 * @param {number} width
 * @param {number} height
 */
function skippingOne(paths, width, height) {
  /** @type {Map<number, Path>} */
  const byDiagonal = new Map();
  const offer = (/** @type {Path} */ path) => {
    const rival = byDiagonal.get(path.x - path.y);
    if (path.x <= width && path.y <= height && path.x > (rival?.x ?? -1)) byDiagonal.set(path.x - path.y, path);
  };
  for (const { x, y, last } of paths) {
    offer({ x: x + 1, y, last });
    offer({ x, y: y + 1, last });
  }
  return [...byDiagonal.values()];
}

/** @param {Match | null} last */
function pairsUpTo(last) {
  /** @type {[number, number][]} */
  const pairs = [];
  for (let match = last; match; match = match.previous) pairs.push([match.x, match.y]);
  return pairs.reverse();
}
