// One task's story: what was asked, what was done and said, what came of it, and what it cost.

import { ask, field, toast } from "../actions.js";
import { exact } from "../diff.js";
import { h } from "../dom.js";
import { episodeList, output } from "../episodes.js";
import { compact, count, dollars, href } from "../format.js";
import { party } from "../mail.js";
import { link, writtenBy } from "../markdown.js";
import { actions, badge, facts, heading, meta, pager, section, time } from "../parts.js";
import { awaitsYou, capsuleChanges } from "../review.js";
import { call } from "../socket.js";
import { editTask } from "../task_form.js";

/** The most that `task.story` gives of each. */
const [MOST_EPISODES, MOST_RELATED] = [1000, 100];
const isOver = ({ status }) => ["done", "failed"].includes(status);

export function task(page) {
  const [id] = page.args;
  const shown = pager(page, 40, MOST_EPISODES);
  const changes = capsuleChanges(page);

  async function load() {
    const story = await call("task.story", { id, limit: shown.limit });
    await changes.load(story.capsules);
    return story;
  }

  const draw = (story) => [
    top(story),
    story.capsules.some(awaitsYou) && callToReview(),
    waitsFor(story),
    request(story.task),
    check(story),
    story.episodes.length > 0 &&
      section(
        "What happened",
        story.more && h("span.muted", `The latest ${story.episodes.length}`),
        shown.button(story.more),
        h(".card", episodeList(story)),
      ),
    diffs(story.capsules, changes),
    outcome(story),
    cost(story),
    related(story),
  ];

  const follows = /^(task|turn|capsule|check|pull|artifact|clock)\./;
  return { title: "Task", layout: "narrow", follows, load, draw };
}

function top(story) {
  const { task, parent, initiative, isAssigneeKnown, spent } = story;
  const canBeTold = isAssigneeKnown && task.assignee && task.assignee !== "human" && !isOver(task);
  return [
    heading(
      [task.title, task.checking ? badge("checking", "busy") : badge(task.status)],
      actions(
        canBeTold && h("button", { onclick: () => writeAbout(task) }, `Write to ${task.assignee}`),
        h("button", { onclick: () => editTask(story) }, "Edit"),
      ),
    ),
    facts({
      Assignee: task.assignee && (isAssigneeKnown ? party(task.assignee) : task.assignee),
      Priority: task.priority,
      "Added by": party(task.createdBy),
      Job: task.job,
      Added: time(task.createdAt),
      Updated: time(task.updatedAt),
      Cost: spent.usd != null && dollars(spent.usd),
      Id: h("code", task.id.slice(0, 8)),
      "Part of": parent && h("a", { href: href("tasks", parent.id) }, parent.title),
      Initiative:
        initiative && h("a", { href: href("initiatives", task.initiativeId) }, initiative),
      Issue: task.issue && link(task.issue),
      Subsystem: task.subsystem,
      Scope: [...task.scope.paths, ...(task.scope.patterns ?? [])].map((path) => h("code", path)),
    }),
    !isAssigneeKnown &&
      !isOver(task) &&
      h(".callout.warn", `Nobody in the team is named ${task.assignee}, so no agent works on it.`),
  ];
}

function writeAbout({ id, assignee }) {
  const submit = async ({ text }, idempotencyKey) => {
    const message = { to: assignee, payload: text, from: "human", task: id };
    await call("agent.send", { ...message, idempotencyKey });
    toast(`Sent. It shows here with the next turn of ${assignee}.`);
  };
  const text = field("About this task", "textarea", { name: "text", rows: 5, required: true });
  ask(`Write to ${assignee}`, "Send", submit, { draft: `about task ${id}` }, text);
}

function callToReview() {
  const onclick = () => document.getElementById("changes")?.scrollIntoView();
  return h(
    ".callout.warn.prompt",
    "Its change waits for your review.",
    h("button", { onclick }, "Review it"),
  );
}

function waitsFor({ task, needs }) {
  const unmet = needs.filter(({ status }) => status !== "done");
  if (!unmet.length || isOver(task)) return null;
  const graph = h("a", { href: href("graph", task.id) }, "As a graph");
  return section(`Waits for ${count(unmet.length, "task")}`, graph, taskRows(unmet));
}

function request({ description, createdBy }) {
  return description && section("Request", null, h(".card", writtenBy(createdBy, description)));
}

/** The task's own check, and the output of any check whose failure is the last word. */
function check({ task, episodes }) {
  const verdicts = ["check_failed", "check_passed", "landed", "done"];
  const last = episodes.findLast(({ step }) => verdicts.includes(step?.kind))?.step;
  const failure = last?.kind === "check_failed" && last;
  if (!task.check && !failure) return null;
  const since = episodes.slice(episodes.findLastIndex(({ step }) => step === failure));
  const isMended = failure && since.some(({ step }) => step?.kind === "submitted");
  const state = task.checking ? "Running now" : "It must pass before the task is done";
  return section(
    "Check",
    !isOver(task) && h("span.muted", state),
    task.check && h("pre.command", exact(task.check)),
    failure && [
      meta(
        badge("last run failed", "bad"),
        failure.at && time(failure.at),
        isMended && "A newer commit has been submitted since.",
      ),
      output(failure.text),
    ],
  );
}

function diffs(capsules, changes) {
  const drawn = capsules.map((capsule) => {
    const files = changes.draw(capsule);
    const name = h("a.name", { href: href("capsules", capsule.id) }, capsule.goal);
    const stage = awaitsYou(capsule) ? "needs_you" : (capsule.stage ?? capsule.status);
    const approval = capsule.approvedBy && ["Approved by ", party(capsule.approvedBy)];
    return h(".stack", { key: capsule.id }, meta(name, badge(stage), approval), files);
  });
  return drawn.length > 0 && section("Changes", null, h(".stack", { id: "changes" }, drawn));
}

function outcome({ task, pullRequestWaitsFor, artifacts, episodes }) {
  // Whoever ended it has most likely written its result.
  const ending = episodes.findLast(({ step }) => step?.kind === task.status)?.step;
  const artifact = ({ id, name }) => h("a", { key: id, href: href("artifacts", id) }, name);
  return [
    task.pullRequest &&
      section(
        "Pull request",
        null,
        h(
          ".card",
          link(task.pullRequest),
          pullRequestWaitsFor && h("p.muted", `It waits for ${pullRequestWaitsFor}.`),
        ),
      ),
    task.result &&
      section("Result", null, h(".card", writtenBy(ending?.by ?? "system", task.result))),
    artifacts.length > 0 &&
      section("Artifacts", cutShort(artifacts), h(".card.flush.rows.grid", artifacts.map(artifact))),
  ];
}

function cost({ spent }) {
  const tokens = spent.inputTokens + spent.outputTokens + spent.cacheWriteTokens;
  const figures = facts({
    Dollars: spent.usd != null && dollars(spent.usd),
    "Turns and reviews": spent.turns,
    Tokens: compact(tokens),
    "Read from the cache": compact(spent.cacheReadTokens),
    "Tokens with no price": spent.unpricedTokens > 0 && compact(spent.unpricedTokens),
  });
  return spent.turns > 0 && section("Cost", null, h(".card", figures));
}

function related({ task, needs, parts, dependants }) {
  const met = isOver(task) ? needs : needs.filter(({ status }) => status === "done");
  return [
    parts.length > 0 && section("Its parts", cutShort(parts), taskRows(parts)),
    dependants.length > 0 && section("Needed by", cutShort(dependants), taskRows(dependants)),
    met.length > 0 && section("Comes after", null, taskRows(met)),
  ];
}

const cutShort = (list) =>
  list.length >= MOST_RELATED && h("span.muted", `Only ${MOST_RELATED} are shown`);

function taskRows(cards) {
  const row = ({ id, title, status, assignee }) =>
    h(
      "a.linked",
      { key: id, href: href("tasks", id) },
      h("span", title),
      h("span.muted", assignee),
      badge(status),
    );
  return h(".card.flush.rows", cards.map(row));
}
