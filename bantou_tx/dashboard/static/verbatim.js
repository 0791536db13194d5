// Text that is shown as it was written. Its addresses become links, to the web or to mail only.

import { h } from "./dom.js";

// Japanese goes on after an address with no space, so an address ends where Latin letters do.
const ADDRESS = /(\bhttps?:\/\/[\p{Script=Latin}\w\-.~:/?#[\]@!$&'()*+,;=%]{1,2000})/u;
const OPENERS = { ")": "(", "]": "[" };

/** For errors, and for what a person or a program wrote. */
export const verbatim = (text) => h(".prose", h("p", linked(text)));

/** One of the daemon's own sentences, which put commands and keys in backticks. */
export const inline = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : linked(part)));

export function linked(text) {
  return text.split(ADDRESS).map((part, index) => {
    if (index % 2 === 0) return part;
    const address = withoutPunctuation(part);
    return [link(address) ?? address, part.slice(address.length)];
  });
}

/** A bracket at its end belongs to the address only if the address opened it. */
function withoutPunctuation(address) {
  const open = { "(": 0, "[": 0 };
  let end = 0;
  for (const character of address) {
    if (character in open) open[character]++;
    else if (character in OPENERS && open[OPENERS[character]]-- === 0) break;
    end += character.length;
  }
  while (".,:;!?'*([".includes(address[end - 1])) end--;
  return address.slice(0, end);
}

export function link(target, label = target) {
  if (!/^(https?:\/\/|mailto:)/i.test(target)) return null;
  return h(
    "a",
    { href: target, title: target, target: "_blank", rel: "noopener noreferrer" },
    label,
  );
}
