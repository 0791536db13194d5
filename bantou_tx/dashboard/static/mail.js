// A message, wherever it is shown.

import { h } from "./dom.js";
import { asText, href, isYou, words } from "./format.js";
import { writtenBy } from "./markdown.js";
import { agentLink, badge, meta, time } from "./parts.js";

const NOT_AGENTS = /^(human|system|external|cli)$|^(?!cap:).*:/;

export function party(name) {
  return NOT_AGENTS.test(name) ? h("span.name", isYou(name) ? "you" : name) : agentLink(name);
}

/** A notice is its text, and a kick is its prompt. */
export function body(payload, from) {
  const text = [payload, payload?.text, payload?.prompt].find((each) => typeof each === "string");
  return text === undefined ? h("pre", asText(payload)) : writtenBy(from, text);
}

export function letter(message) {
  return h(
    "article.letter",
    { key: message.number },
    meta(
      [party(message.from), " → ", party(message.to)],
      message.type !== "message" && words(message.type),
      h("a", { href: href("messages", message.number) }, time(message.timestamp)),
      message.cause && h("a", { href: href("turns", message.cause) }, `from turn ${message.cause}`),
      message.priority === "steer" && badge("steer", "warn"),
      !["settled", "leased"].includes(message.state) && badge(message.state),
    ),
    body(message.payload, message.from),
  );
}
