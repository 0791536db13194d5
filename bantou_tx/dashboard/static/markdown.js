// The Markdown that models write. HTML stays text, an image becomes a link, and a link leads only
// to the web or to mail.

import { h } from "./dom.js";

const LONGEST = 100_000;
const DEEPEST = 6;
const FENCE = /^\s*(`{3,}|~{3,})[^`]*$/;
const HEADING = /^(#{1,6}) +(.*)/;
const RULE = /^ {0,3}(-{3,}|\*{3,}|_{3,}) *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/;
const TABLE_RULE = /^[ |:]*-[-| :]*$/;
// Every repetition is bounded, so that no text can make the page hang.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[^\w\s])/,
    /(?<ticks>`{1,2})(?<code>[^`].{0,500}?)\k<ticks>/,
    /!?\[(?<label>[^[\]\n]{1,300})\]\((?<target>[^\s()]{1,2000})\)/,
    /(?<url>\bhttps?:\/\/[^\s<>"]{0,2000}[\w/=#])/,
    /\*\*(?<strong>\S.{0,500}?)\*\*/,
    /~~(?<del>\S.{0,500}?)~~/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_][^*_\n]{0,500}?)(?<!\s)\k<mark>(?!\w)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

export function markdown(text) {
  const rest = text.length > LONGEST && h("pre", text.slice(LONGEST));
  return h(".prose", blocks(text.slice(0, LONGEST).split(/\r?\n/), 0), rest);
}

function blocks(lines, depth) {
  const found = [];
  let at = 0;
  const takeWhile = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  };
  while (at < lines.length) {
    const line = lines[at++];
    let match;
    if (!line.trim()) continue;
    if ((match = FENCE.exec(line))) {
      found.push(h("pre", takeWhile((each) => !each.trim().startsWith(match[1])).join("\n")));
      at++;
    } else if ((match = HEADING.exec(line))) {
      found.push(h(`h${Math.min(match[1].length + 2, 6)}`, inline(match[2])));
    } else if (RULE.test(line)) {
      found.push(h("hr"));
    } else if (depth < DEEPEST && QUOTE.test(line)) {
      const quoted = [line, ...takeWhile((each) => QUOTE.test(each))];
      found.push(
        h(
          "blockquote",
          blocks(
            quoted.map((each) => each.replace(QUOTE, "")),
            depth + 1,
          ),
        ),
      );
    } else if (depth < DEEPEST && ITEM.test(line)) {
      found.push(
        list([line, ...takeWhile((each) => ITEM.test(each) || /^ {2}/.test(each))], depth),
      );
    } else if (line.includes("|") && lines[at]?.includes("|") && TABLE_RULE.test(lines[at])) {
      at++;
      found.push(
        table(
          line,
          takeWhile((each) => each.includes("|")),
        ),
      );
    } else {
      const goesOn = (each) =>
        each.trim() && ![FENCE, HEADING, QUOTE, ITEM, /^\|/].some((start) => start.test(each));
      found.push(h("p", inline([line, ...takeWhile(goesOn)].join("\n"))));
    }
  }
  return found;
}

function list(lines, depth) {
  const [, indent, bullet] = ITEM.exec(lines[0]);
  const items = [];
  for (const line of lines) {
    const match = ITEM.exec(line);
    if (match && match[1].length <= indent.length + 1) items.push([line.slice(match[0].length)]);
    else items.at(-1).push(line.replace(/^ {2}/, ""));
  }
  const start = parseInt(bullet);
  const children = items.map((item) => h("li", blocks(item, depth + 1)));
  return Number.isNaN(start) ? h("ul", children) : h("ol", { start }, children);
}

function table(head, rows) {
  const cells = (line) =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/);
  const row = (line, tag) =>
    h(
      "tr",
      cells(line).map((cell) => h(tag, inline(cell.trim()))),
    );
  return h(
    ".scrolls",
    h(
      "table",
      h("thead", row(head, "th")),
      h(
        "tbody",
        rows.map((line) => row(line, "td")),
      ),
    ),
  );
}

export function inline(text) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    parts.push(text.slice(end, match.index), span(match));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

function span(match) {
  const { escaped, code, label, target, url, strong, del, em } = match.groups;
  if (code) return h("code", code);
  if (target || url) return link(target ?? url, label ?? url) ?? match[0];
  if (strong) return h("strong", inline(strong));
  if (del) return h("del", inline(del));
  return em ? h("em", inline(em)) : escaped;
}

export function link(target, label = target) {
  if (!/^(https?:\/\/|mailto:)/i.test(target)) return null;
  return h(
    "a",
    { href: target, title: target, target: "_blank", rel: "noopener noreferrer" },
    label,
  );
}
