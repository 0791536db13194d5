// Changes on their way to being merged.

import { h } from "../dom.js";
import { href } from "../format.js";
import { party } from "../mail.js";
import { markdown } from "../markdown.js";
import { badge, empty, facts, filter, heading, meta, pager, time } from "../parts.js";
import { call } from "../socket.js";

const STATUSES = {
  All: "",
  Open: "open",
  "In review": "in_review",
  Merged: "merged",
  Abandoned: "abandoned",
};

export function capsules(page) {
  const shown = pager(page, 12);
  const [id] = page.args;
  const { status } = page.query;
  return {
    title: "Capsules",
    follows: /^capsule\./,
    load: async () =>
      id
        ? { capsules: [await call("capsule.get", { id })] }
        : call("capsule.list", { status, limit: shown.limit }),
    draw: ({ capsules, nextCursor }) => [
      heading("Capsules"),
      filter("capsules", "status", id ?? status, STATUSES),
      capsules.length
        ? h(".cards", capsules.map(card))
        : empty(
            "No capsules here",
            "An agent opens one for each change, with ",
            h("code", "bantou capsule create"),
            ".",
          ),
      shown.button(nextCursor),
    ],
  };
}

function card(capsule) {
  const { id, ownerAgent, taskId } = capsule;
  const isQueued = capsule.stage && ["open", "in_review"].includes(capsule.status);
  const link = (other) => h("a", { href: href("capsules", other) }, other.slice(0, 8));
  return h(
    "article.card.record",
    { key: id },
    h(
      "header",
      h("h3", h("a", { href: href("capsules", id) }, capsule.goal)),
      badge(isQueued ? capsule.stage : capsule.status),
    ),
    markdown(capsule.acceptance),
    capsule.feedback && h(".callout.warn", capsule.feedback),
    h(
      ".chips",
      capsule.allowedPaths.map((path) => h("code", path)),
    ),
    facts({
      Owner: party(ownerAgent),
      Reviewer: party(capsule.reviewer),
      Branch: h("code", capsule.branch),
      Base: h("code", capsule.baseCommit.slice(0, 8)),
      "Approved by": capsule.approvedBy && party(capsule.approvedBy),
      Landed: capsule.landedCommit && h("code", capsule.landedCommit.slice(0, 8)),
      "Blocked by": capsule.blockedBy.map(link),
      Supersedes: capsule.supersedes && link(capsule.supersedes),
    }),
    meta(
      h("a.name", { href: href("agents", ownerAgent, "changes") }, "Changes"),
      taskId && h("a.name", { href: href("tasks", taskId) }, "Task"),
      time(capsule.updatedAt),
    ),
  );
}
