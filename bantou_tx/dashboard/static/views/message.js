// One message, whatever has become of it.

import { h } from "../dom.js";
import { asText, href } from "../format.js";
import { letter } from "../mail.js";
import { inboxCard, stuckCard } from "../needs.js";
import { badge, facts, heading } from "../parts.js";
import { call } from "../socket.js";

export function message(page) {
  const number = Number(page.args[0]);
  const turnLink = (id) => id && h("a", { href: href("turns", id) }, `turn ${id}`);

  function card(found) {
    if (["dead", "held"].includes(found.state)) return stuckCard(found);
    return found.to === "human" && found.state === "waiting" ? inboxCard(found) : letter(found);
  }

  const draw = (found) => [
    heading([`Message ${number}`, badge(found.state)]),
    facts({
      Type: found.type,
      "Sent by": turnLink(found.cause),
      "Handled by": turnLink(found.turn),
      Attempts: found.attempts,
    }),
    card(found),
    typeof found.payload !== "string" && h("pre", asText(found.payload)),
  ];

  return {
    title: `Message ${number}`,
    layout: "conversation",
    follows: /^(message|turn)\./,
    load: () => call("message.get", { number }),
    draw,
  };
}
