// The long-running goals that tasks and capsules serve.

import { h } from "../dom.js";
import { href } from "../format.js";
import { goalButton } from "../goal.js";
import { party } from "../mail.js";
import { markdown, writtenBy } from "../markdown.js";
import { actions, badge, empty, filter, heading, meta, pager, time } from "../parts.js";
import { call } from "../socket.js";

const STATUSES = {
  All: "",
  Active: "active",
  Paused: "paused",
  Completed: "completed",
  Abandoned: "abandoned",
};

export function initiatives(page) {
  const shown = pager(page, 12, 1000);
  const [id] = page.args;
  const { status } = page.query;
  return {
    title: "Initiatives",
    follows: /^initiative\./,
    load: async () =>
      id
        ? { initiatives: [await call("initiative.get", { id })] }
        : call("initiative.board", { status, limit: shown.limit }),
    draw: ({ initiatives, more }) => [
      heading("Initiatives", actions(goalButton())),
      filter("initiatives", "status", id ?? status, STATUSES),
      initiatives.length
        ? h(".cards", initiatives.map(card))
        : empty(
            "No initiatives here",
            "An initiative groups the tasks of a lasting goal. A mission is one, and so is what you make with ",
            h("code", "bantou initiative create"),
            ".",
          ),
      shown.button(more),
    ],
  };
}

function card({ id, title, status, goal, summary, priority, sources, createdBy, updatedAt }) {
  return h(
    "article.card.record",
    { key: id },
    h("header", h("h3", h("a", { href: href("initiatives", id) }, title)), badge(status)),
    writtenBy(createdBy, goal),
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
