// The long-running goals that tasks and capsules serve.

import { h } from "../dom.js";
import { href } from "../format.js";
import { party } from "../mail.js";
import { markdown } from "../markdown.js";
import { badge, empty, filter, heading, meta, pager, time } from "../parts.js";
import { call } from "../socket.js";

const STATUSES = {
  All: "",
  Active: "active",
  Paused: "paused",
  Completed: "completed",
  Abandoned: "abandoned",
};

export function initiatives(page) {
  const shown = pager(page, 12);
  const [id] = page.args;
  const { status } = page.query;
  return {
    title: "Initiatives",
    follows: /^initiative\./,
    load: async () =>
      id
        ? { initiatives: [await call("initiative.get", { id })] }
        : call("initiative.list", { status, limit: shown.limit }),
    draw: ({ initiatives, nextCursor }) => [
      heading("Initiatives"),
      filter("initiatives", "status", id ?? status, STATUSES),
      initiatives.length
        ? h(".cards", initiatives.map(card))
        : empty(
            "No initiatives here",
            "Give the team a lasting goal with ",
            h("code", "bantou initiative create"),
            ".",
          ),
      shown.button(nextCursor),
    ],
  };
}

function card({ id, title, status, goal, summary, priority, sources, createdBy, updatedAt }) {
  return h(
    "article.card.record",
    { key: id },
    h("header", h("h3", h("a", { href: href("initiatives", id) }, title)), badge(status)),
    markdown(goal),
    summary && summary !== goal && h(".muted", markdown(summary)),
    sources.length > 0 &&
      h(
        ".chips",
        sources.map((source) => h("code", source)),
      ),
    meta(
      h("a.name", { href: href("tasks", { initiativeId: id }) }, "Its tasks"),
      `P${priority}`,
      party(createdBy),
      time(updatedAt),
    ),
  );
}
