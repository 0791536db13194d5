// Changes to files: git's diff, and an edit that an agent asks to make.

import { h } from "./dom.js";

const KINDS = { "+": "added", "-": "removed", "@": "hunk", "[": "left-out" };
const INVISIBLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;

/** What is approved must be what is seen, so characters that hide or reorder text are spelled out. */
export function exact(text) {
  return text.replace(
    INVISIBLE,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function diffLines(lines) {
  return h(
    "pre.diff",
    lines.map((line) => h("span", { class: KINDS[line[0]] }, `${exact(line)}\n`)),
  );
}

/** Lines that both texts begin or end with are shown as context. */
export function replacement(before, after) {
  const [old, fresh] = [before, after].map((text) => (text ? text.split("\n") : []));
  const shortest = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === fresh[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const marked = (sign, lines, ...range) => lines.slice(...range).map((line) => sign + line);
  return diffLines([
    ...marked(" ", old, 0, head),
    ...marked("-", old, head, old.length - tail),
    ...marked("+", fresh, head, fresh.length - tail),
    ...marked(" ", old, old.length - tail),
  ]);
}
