// The Markdown that models write, drawn from the daemon's tree of it. HTML stays text, an image
// becomes a link, and a button shows the text as it was written.

import { h, render } from "./dom.js";
import { gist } from "./format.js";
import { readingOf, trees } from "./trees.js";
import { link, linked, verbatim } from "./verbatim.js";

export { inline, link, verbatim } from "./verbatim.js";

const NOT_MODELS = /^(human|cli|system|external)$/;
const PLAIN_TAGS = "p pre code em strong s blockquote ul ol hr thead tbody tr".split(" ");
const INLINE_TAGS = ["code", "em", "strong", "s", "a"];
const MOST_RESERVED_CH = 16;
const LONGEST_GIST_SOURCE = 600;

/** What the operator or the daemon wrote is not Markdown. */
export const writtenBy = (author, text) => (NOT_MODELS.test(author) ? verbatim : markdown)(text);

export const markdown = (text) => drawnFromTree(".prose", text, prose);

/** The start of it in one line, without its marks. */
export const markdownGist = (text) =>
  drawnFromTree("span.gist", text.slice(0, LONGEST_GIST_SOURCE), ({ text, tree }) =>
    gist(tree ? wordsOf(tree) : text),
  );

function drawnFromTree(selector, text, content) {
  const reading = readingOf(text);
  const ondraw = (element) => {
    element.toggleAttribute("data-unread", reading.tree === undefined);
    render(element, content(reading, element));
  };
  return h(selector, { ondraw });
}

trees.addEventListener("arrive", () => {
  for (const element of document.querySelectorAll("[data-unread]")) element.ondraw(element);
});

function prose(reading, element) {
  const { text, tree } = reading;
  const asWritten = () => (reading.asWritten ??= h("p", linked(text)));
  if (!tree) return asWritten();
  const drawn = (reading.drawn ??= tree.map((node) => draw(node)));
  const hasMarks = tree.some(([tag, , ...nodes]) => tag !== "p" || nodes.some(Array.isArray));
  if (!hasMarks) return drawn;
  const isRaw = element.rawText === text;
  const onclick = () => {
    element.rawText = isRaw ? null : text;
    element.ondraw(element);
  };
  const props = { type: "button", "aria-label": "Raw", "aria-pressed": String(isRaw), onclick };
  return [
    h("button.raw", { ...props, title: "Show it as it was written" }),
    isRaw ? h("pre.source", text) : drawn,
  ];
}

function draw(node, isLiteral = false) {
  if (typeof node === "string") return isLiteral ? node : linked(node);
  const [tag, { href, marker, align }, ...nodes] = node;
  const content = nodes.map((each) => draw(each, isLiteral || ["a", "pre"].includes(tag)));
  if (tag === "a") return link(href, wordsOf(nodes) ? content : href) ?? content;
  if (tag === "table") return h(".scrolls", h("table", content));
  if (tag === "li") return h("li", item(marker), content);
  if (tag === "th" || tag === "td") return h(tag, cell(align, wordsOf(nodes)), content);
  if (/^h[1-6]$/.test(tag)) return h(`h${Math.min(Number(tag[1]) + 2, 6)}`, content);
  return PLAIN_TAGS.includes(tag) ? h(tag, content) : content;
}

const item = (marker) => ({
  value: /^\d+/.exec(marker)?.[0],
  class: marker === "+" && "plus",
});

/** Japanese may break after any letter, so a narrow table would give it one to a line. */
function cell(align, words) {
  const wide = words.match(/[\u2e80-\ud7ff\uff00-\uff60]/g)?.length ?? 0;
  const least = Math.min(words.length / 4 + wide * 2, MOST_RESERVED_CH);
  return { style: { "text-align": align ?? "", "--least": `${least}ch` } };
}

function wordsOf(nodes) {
  const words = (node) => {
    if (typeof node === "string") return node;
    const [tag, , ...inner] = node;
    return wordsOf(inner) + (INLINE_TAGS.includes(tag) ? "" : " ");
  };
  return nodes.map(words).join("");
}
