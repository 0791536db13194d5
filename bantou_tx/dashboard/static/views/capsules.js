// Changes on their way to being merged.

import { fileList, filesIn } from "../diff.js";
import { h } from "../dom.js";
import { href } from "../format.js";
import { party } from "../mail.js";
import { link, markdown } from "../markdown.js";
import { badge, empty, facts, filter, heading, meta, pager, section, time } from "../parts.js";
import { awaitsYou, verdictForm } from "../review.js";
import { call, Refused } from "../socket.js";

const STATUSES = {
  All: "",
  Open: "open",
  "In review": "in_review",
  Merged: "merged",
  Abandoned: "abandoned",
};

export function capsules(page) {
  const shown = pager(page, 12);
  const { status } = page.query;
  return {
    title: "Capsules",
    follows: /^capsule\./,
    load: () => call("capsule.list", { status, limit: shown.limit }),
    draw: ({ capsules, nextCursor }) => [
      heading("Capsules"),
      filter("capsules", "status", status, STATUSES),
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

export function capsule(page) {
  const [id] = page.args;
  const drawFiles = fileList(page.redraw);

  // One after the other, so that the diff is never older than the commit that a verdict names.
  async function load() {
    const found = await call("capsule.get", { id });
    try {
      return { found, files: filesIn((await call("capsule.diff", { id })).diff) };
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      return { found, files: [], problem: error.message };
    }
  }

  const draw = ({ found, files, problem }) => [
    heading("Capsules"),
    filter("capsules", "status", id, STATUSES),
    card(found),
    problem && h(".callout.warn", `Its diff cannot be shown: ${problem}`),
    files.length > 0 && section("What it would land", null, h(".stack", drawFiles(files))),
  ];
  return { title: "Capsule", follows: /^capsule\./, load, draw };
}

function card(capsule) {
  const { id, ownerAgent, taskId, headCommit } = capsule;
  const isQueued = capsule.stage && ["open", "in_review"].includes(capsule.status);
  const changes =
    isQueued && headCommit ? href("capsules", id) : href("agents", ownerAgent, "changes");
  const other = (id) => h("a", { href: href("capsules", id) }, id.slice(0, 8));
  return h(
    "article.card.record",
    { key: id },
    h(
      "header",
      h("h3", h("a", { href: href("capsules", id) }, capsule.goal)),
      awaitsYou(capsule) ? badge("needs_you") : badge(isQueued ? capsule.stage : capsule.status),
    ),
    markdown(capsule.acceptance),
    capsule.feedback && h(".callout.warn", h("strong", "Sent back. "), capsule.feedback),
    h(
      ".chips",
      capsule.allowedPaths.map((path) => h("code", path)),
    ),
    facts({
      Owner: party(ownerAgent),
      Reviewer: party(capsule.reviewer),
      Branch: h("code", capsule.branch),
      Base: h("code", capsule.baseCommit.slice(0, 8)),
      Submitted: headCommit && h("code", headCommit.slice(0, 8)),
      "Approved by": capsule.approvedBy && party(capsule.approvedBy),
      "Pull request": capsule.pullRequest && link(capsule.pullRequest),
      Landed: capsule.landedCommit && h("code", capsule.landedCommit.slice(0, 8)),
      "Blocked by": capsule.blockedBy.map(other),
      Supersedes: capsule.supersedes && other(capsule.supersedes),
    }),
    awaitsYou(capsule) && verdictForm(capsule),
    meta(
      h("a.name", { href: changes }, "Changes"),
      taskId && h("a.name", { href: href("tasks", taskId) }, "Task"),
      time(capsule.updatedAt),
    ),
  );
}
