// Changes on their way to being merged.

import { h } from "../dom.js";
import { href } from "../format.js";
import { party } from "../mail.js";
import { link, verbatim } from "../markdown.js";
import { badge, empty, facts, filter, heading, meta, pager, section, time } from "../parts.js";
import { awaitsYou, capsuleChanges } from "../review.js";
import { call } from "../socket.js";

const STATUSES = {
  All: "",
  Open: "open",
  "In review": "in_review",
  Merged: "merged",
  Abandoned: "abandoned",
};
const MOST_PATHS = 8;
const isActive = ({ status }) => ["open", "in_review"].includes(status);

export function capsules(page) {
  const shown = pager(page, 12);
  const { status } = page.query;
  const load = () => call("capsule.latest", { status, limit: shown.limit });
  const draw = ({ capsules: all, hasMore }) => [
    heading("Capsules"),
    filter("capsules", "status", status, STATUSES),
    all.length
      ? h(
          ".cards",
          all.map((each) => card(each, true)),
        )
      : empty(
          "No capsules here",
          "An agent opens one for each change, with ",
          h("code", "bantou capsule create"),
          ".",
        ),
    shown.button(hasMore),
  ];
  return { title: "Capsules", follows: /^capsule\./, load, draw };
}

export function capsule(page) {
  const [id] = page.args;
  const changes = capsuleChanges(page);

  async function load() {
    const found = await call("capsule.get", { id });
    await changes.load([found]);
    return found;
  }

  const draw = (found) => [
    heading("Capsules"),
    filter("capsules", "status", id, STATUSES),
    card(found, false),
    section(titleOfChanges(found), null, changes.draw(found) ?? nothingSubmitted(found)),
  ];
  return { title: "Capsule", follows: /^capsule\./, load, draw };
}

function titleOfChanges({ landedCommit, headCommit, feedback }) {
  if (landedCommit) return "What it landed";
  if (headCommit) return "What it would land";
  return feedback ? "What was sent back" : "Changes";
}

function nothingSubmitted(capsule) {
  const worktree = h("a", { href: href("agents", capsule.ownerAgent, "changes") }, "its worktree");
  return empty(
    "No commit has been submitted",
    isActive(capsule) && [`What ${capsule.ownerAgent} is working on now is in `, worktree, "."],
  );
}

function card(capsule, isInList) {
  const { id, ownerAgent, taskId, headCommit, allowedPaths } = capsule;
  const paths = isInList ? allowedPaths.slice(0, MOST_PATHS) : allowedPaths;
  const here = { href: href("capsules", id) };
  const other = (id) => h("a", { href: href("capsules", id) }, id.slice(0, 8));
  const state = (isActive(capsule) && capsule.stage) || capsule.status;
  return h(
    "article.card.record",
    { key: id },
    h(
      "header",
      h("h3", h("a", here, capsule.goal)),
      badge(awaitsYou(capsule) ? "needs_you" : state),
    ),
    capsule.acceptance !== capsule.goal && verbatim(capsule.acceptance),
    capsule.feedback && h(".callout.warn", h("strong", "Sent back. "), capsule.feedback),
    // Paths that come from the diff are listed with it.
    (isInList || !capsule.pathsFrom) &&
      h(
        ".chips",
        paths.map((path) => h("code", path)),
        paths.length < allowedPaths.length &&
          h("span.muted", `and ${allowedPaths.length - paths.length} more`),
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
    meta(
      isInList && (awaitsYou(capsule) ? h("a.button.name", here, "Review") : h("a.name", here, "Changes")),
      taskId && h("a.name", { href: href("tasks", taskId) }, "Task"),
      time(capsule.updatedAt),
    ),
  );
}
