// What waits for a person: approvals, questions, dead letters and held agents.

import { button, form } from "./actions.js";
import { h } from "./dom.js";
import { folded } from "./fold.js";
import { capital, count, href, when, words } from "./format.js";
import { body, party } from "./mail.js";
import { inline, verbatim } from "./markdown.js";
import { actions, agentLink, badge, meta, time } from "./parts.js";
import { questionForm } from "./questions.js";
import { resumeLabel } from "./roster.js";
import { call } from "./socket.js";
import { guard } from "./steady.js";
import { spelledOut, toolName } from "./tools.js";

const PRIMARY = { class: "primary" };
const OVER_BUDGET = ["budget", "turn_budget"];
const FAILURES = ["kick_failed", "error", "red_base", "check_failed", "task_failed", "logged_out"];

function need(key, tone, label, title, details, ...content) {
  const head = h("header", badge(label, tone), h("h3", title), meta(...details));
  return h("article.card.need", { key, class: tone, oncreate: guard }, head, content);
}

const turnLink = (id) => id && h("a", { href: href("turns", id) }, `turn ${id}`);
const origin = ({ cause, task, timestamp }) => [
  task && h("a", { href: href("tasks", task) }, "its task"),
  turnLink(cause),
  time(timestamp),
];
const said = ({ payload, from }) => folded(body(payload, from));
const dismiss = ({ number }, label = "Dismiss") =>
  button(label, "message.dismiss", { numbers: [number] });

export function approvalCard(approval) {
  const { id, agent, tool, input } = approval;
  const [key, who] = [`approval ${id}`, agentLink(agent)];
  const details = [turnLink(approval.turn), `until ${when(approval.expiresAt)}`];
  if (tool === "AskUserQuestion") {
    return need(key, "warn", "question", [who, " asks"], details, questionForm(approval));
  }
  const allow = { id, decision: "allow" };
  const answer = form(
    "answer",
    ({ message }) => call("approval.answer", { id, decision: "deny", message: message.trim() }),
    { draft: `deny ${id} ${approval.askedAt}` },
    actions(
      button("Allow", "approval.answer", allow, PRIMARY),
      button("Always", "approval.answer", { ...allow, always: true }),
    ),
    h(
      ".joined",
      h("input", { name: "message", placeholder: "Why not (optional)", "aria-label": "Why not" }),
      h("button.danger", "Deny"),
    ),
  );
  const title = [who, ` wants to use ${toolName(tool)}`];
  const request = [spelledOut(input, folded), coverage("Always", approval), answer];
  return need(key, "warn", "approval", title, details, request);
}

const coverage = (label, { agent, covers }) =>
  h("p.covers.muted", `“${label}” allows ${agent} ${covers}, without asking again.`);

/** A request that was denied because nobody was there. */
export function missedCard(notice, approval) {
  const { id, agent, tool, input } = approval;
  const label = "Allow from now on";
  return need(
    `mail ${notice.number}`,
    "warn",
    "denied",
    [agentLink(agent), ` wanted to use ${toolName(tool)}, and nobody answered`],
    [turnLink(approval.turn), time(notice.timestamp)],
    spelledOut(input, folded),
    coverage(label, approval),
    actions(
      button(label, "approval.answer", { id, decision: "allow", always: true }),
      dismiss(notice),
    ),
  );
}

export function noticeCard(message) {
  const { reason = message.type, agent } = message.payload ?? {};
  return need(
    `mail ${message.number}`,
    FAILURES.includes(reason) ? "bad" : "plain",
    "notice",
    [capital(words(reason)), agent && [": ", agentLink(agent)]],
    origin(message),
    said(message),
    actions(dismiss(message)),
  );
}

export function letterCard(message) {
  const { number, from, type } = message;
  const hasFailed = type === "cap_result" && message.payload?.ok === false;
  const tone = type === "blocker" || hasFailed ? "bad" : "busy";
  const [label, title] = [hasFailed ? "failed" : type, [party(from), " writes"]];
  const text = hasFailed ? folded(body(message.payload, "system")) : said(message);
  return need(`mail ${number}`, tone, label, title, origin(message), text, replyForm(message));
}

export const inboxCard = (message) =>
  message.from === "system" ? noticeCard(message) : letterCard(message);

/** An answer to the operator, or word of a landing. It asks for nothing. */
export function newsCard(message) {
  const isOurs = message.from === "system";
  const title = isOurs ? capital(words(message.type)) : [party(message.from), " answers"];
  return h(
    "article.card.news",
    { key: `mail ${message.number}`, oncreate: guard },
    h("header", h("h3", title), meta(...origin(message)), isOurs && actions(dismiss(message))),
    said(message),
    !isOurs && replyForm(message),
  );
}

function replyForm(message) {
  const { number } = message;
  const input = { name: "text", required: true, autocomplete: "off" };
  return form(
    "answer",
    ({ text }, idempotencyKey) => call("message.reply", { number, text, idempotencyKey }),
    { draft: `reply ${message.id}` },
    h(
      ".joined",
      h("input", { ...input, placeholder: "Reply…", "aria-label": "Reply" }),
      h("button.primary", "Reply"),
    ),
    dismiss(message),
  );
}

/** `changes` is the view's `capsuleChanges`. */
export function reviewCard(capsule, changes) {
  const { id, ownerAgent, goal, acceptance, updatedAt } = capsule;
  return need(
    `capsule ${id}`,
    "warn",
    "review",
    [party(ownerAgent), ` wants to land: ${goal}`],
    [h("a.name", { href: href("capsules", id) }, "Read the diff"), time(updatedAt)],
    acceptance !== goal && folded(verbatim(acceptance)),
    changes.draw(capsule),
  );
}

/** A dead letter, or one that is held in a loop. */
export function stuckCard(message, why) {
  const { number, state } = message;
  const isDead = state === "dead";
  return need(
    `mail ${number}`,
    isDead ? "bad" : "warn",
    isDead ? "dead letter" : "held in a loop",
    [party(message.from), " → ", party(message.to)],
    [turnLink(message.turn), time(message.timestamp)],
    h(".quoted", said(message)),
    why && folded(h("p.why.muted", why)),
    actions(
      button(isDead ? "Retry" : "Let it through", "message.retry", { number }, PRIMARY),
      dismiss(message, "Give up"),
    ),
  );
}

/** A line above a group of cards, with what can be done to all of it. */
export function groupLine(key, text, ...buttons) {
  return h(".group-line", { key, oncreate: guard }, h("strong", text), actions(buttons));
}

/** What ends a hold. Resuming would not end one on the day's budget, or on the disk. */
function release(reason, label, method, params) {
  return actions(
    !["budget", "disk"].includes(reason) && button(label, method, params, PRIMARY),
    OVER_BUDGET.includes(reason) &&
      h("a.button", { href: href("cost", { edit: "budget" }) }, "Raise the budget"),
  );
}

export function heldCard(agent) {
  const { name, state, why, waitsFor } = agent;
  return need(
    `held ${name}`,
    state === "error" ? "bad" : "warn",
    state === "idle" ? "held" : state,
    agentLink(name),
    [],
    folded(h("p.why", waitsFor === "mail" ? `${name} has failed several times.` : why)),
    release(waitsFor, resumeLabel(agent), "agent.resume", { agent: name }),
  );
}

export function problemCard(text) {
  const told = folded(h("p.why", text));
  return need(`problem ${text}`, "bad", "problem", "Not working", [], told);
}

export function blockedCard(total) {
  const title = `${count(total, "task")} cannot go on`;
  return need("blocked tasks", "warn", "blocked", title, [h("a", { href: href("tasks") }, "See the board")]);
}

export function holdCard({ reason, detail }) {
  return need(
    `hold ${reason}`,
    "warn",
    reason,
    reason === "paused" ? "Everyone is paused" : "No turn starts",
    [],
    h("p.why", inline(capital(detail))),
    release(reason, "Resume all", "supervisor.resume", {}),
  );
}
