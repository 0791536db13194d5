// What waits for a person: approvals, questions, dead letters and held agents.

import { button, form } from "./actions.js";
import { h } from "./dom.js";
import { capital, href, when, words } from "./format.js";
import { body, party } from "./mail.js";
import { inline } from "./markdown.js";
import { actions, agentLink, badge, meta, time } from "./parts.js";
import { call } from "./socket.js";
import { spelledOut, toolName } from "./tools.js";

const PRIMARY = { class: "primary" };
const OVER_BUDGET = ["budget", "turn_budget"];
const objectsIn = (list) =>
  Array.isArray(list) ? list.filter((each) => each?.constructor === Object) : [];

function need(key, tone, label, title, details, ...content) {
  const head = h("header", badge(label, tone), h("h3", title), meta(...details));
  return h("article.card.need", { key, class: tone }, head, content);
}

export function approvalCard(approval) {
  const { id, agent, tool, input } = approval;
  const details = [
    h("a", { href: href("turns", approval.turn) }, `turn ${approval.turn}`),
    `until ${when(approval.expiresAt)}`,
  ];
  if (tool === "AskUserQuestion") {
    return need(
      `approval ${id}`,
      "warn",
      "question",
      [agentLink(agent), " asks"],
      details,
      questionForm(approval),
    );
  }
  const allow = { id, decision: "allow" };
  const always = { title: `Allow this whenever ${agent} asks for the same` };
  const answer = form(
    "answer",
    ({ message }) => call("approval.answer", { id, decision: "deny", message }),
    actions(
      button("Allow", "approval.answer", allow, PRIMARY),
      button("Always", "approval.answer", { ...allow, always: true }, always),
    ),
    h(
      ".joined",
      h("input", { name: "message", placeholder: "Why not (optional)", "aria-label": "Why not" }),
      h("button.danger", "Deny"),
    ),
  );
  const title = [agentLink(agent), ` wants to use ${toolName(tool)}`];
  return need(`approval ${id}`, "warn", "approval", title, details, spelledOut(input), answer);
}

function questionForm({ id, input }) {
  const questions = objectsIn(input.questions);
  const takesOneClick = questions.length === 1 && !questions[0].multiSelect;

  const choose = (question, label) => (event) => {
    const field = event.currentTarget.form.elements.message;
    const answer =
      questions.length > 1 ? `${question.header ?? question.question}: ${label}` : label;
    field.value = [field.value, answer].filter(Boolean).join("; ");
  };
  const option = (question, { label, description }) => {
    const text = [h("strong", String(label)), h("span.muted", String(description ?? ""))];
    const answer = { id, decision: "allow", message: String(label) };
    if (takesOneClick) return button(text, "approval.answer", answer, { class: "option" });
    return h("button.option", { type: "button", onclick: choose(question, label) }, text);
  };
  return form(
    "stack",
    ({ message }) => call("approval.answer", { id, decision: "allow", message }),
    questions.map((question) => [
      h("p", String(question.question)),
      h(
        ".options",
        objectsIn(question.options).map((each) => option(question, each)),
      ),
    ]),
    replyLine(
      "message",
      "Your own answer",
      "Answer",
      button("Decline", "approval.answer", { id, decision: "deny" }),
    ),
  );
}

function replyLine(name, prompt, label, otherwise) {
  const input = h("input", {
    name,
    required: true,
    placeholder: `${prompt}…`,
    "aria-label": prompt,
    autocomplete: "off",
  });
  return h(".answer", h(".joined", input, h("button.primary", label)), otherwise);
}

export function inboxCard(message) {
  const { number, from, type, payload } = message;
  const dismiss = button("Dismiss", "message.dismiss", { numbers: [number] });
  const details = [
    message.cause && h("a", { href: href("turns", message.cause) }, `turn ${message.cause}`),
    time(message.timestamp),
  ];
  if (from === "system") {
    const title = capital(words(payload?.reason ?? type));
    const rule = { id: payload?.approval, decision: "allow", always: true };
    const allow = rule.id && button("Allow from now on", "approval.answer", rule, PRIMARY);
    return need(
      `mail ${number}`,
      "plain",
      "notice",
      title,
      details,
      body(payload),
      actions(allow, dismiss),
    );
  }
  const reply = form(
    "stack",
    ({ text }, idempotencyKey) => call("message.reply", { number, text, idempotencyKey }),
    replyLine("text", "Reply", "Reply", dismiss),
  );
  const tone = type === "blocker" ? "bad" : "busy";
  return need(
    `mail ${number}`,
    tone,
    type,
    [party(from), " writes"],
    details,
    body(payload),
    reply,
  );
}

export function reviewCard(capsule, changes) {
  const { id, ownerAgent, goal, acceptance, updatedAt } = capsule;
  return need(
    `capsule ${id}`,
    "warn",
    "review",
    [party(ownerAgent), ` wants to land: ${goal}`],
    [h("a.name", { href: href("capsules", id) }, "Read the diff"), time(updatedAt)],
    body(acceptance),
    changes.draw(capsule),
  );
}

/** A dead letter, or one that is held in a loop. `notice` is what the inbox was told of it. */
export function stuckCard(message, notice) {
  const { number, state } = message;
  const isDead = state === "dead";
  return need(
    `mail ${number}`,
    isDead ? "bad" : "warn",
    isDead ? "dead letter" : "held in a loop",
    [party(message.from), " → ", party(message.to)],
    [
      message.turn && h("a", { href: href("turns", message.turn) }, `turn ${message.turn}`),
      time(message.timestamp),
    ],
    h(".quoted", body(message.payload)),
    notice && h("p.muted", inline(String(notice.payload.text))),
    actions(
      button(isDead ? "Retry" : "Let it through", "message.retry", { number }, PRIMARY),
      button("Give up", "message.dismiss", { numbers: [number] }),
    ),
  );
}

/** What ends a hold. Resuming would not end one on the day's budget, or on the disk. */
function release(reason, label, method, params) {
  return actions(
    !["budget", "disk"].includes(reason) && button(label, method, params, PRIMARY),
    OVER_BUDGET.includes(reason) &&
      h("a.button", { href: href("cost", { edit: "budget" }) }, "Raise the budget"),
  );
}

export function heldCard({ name, state, why, waitsFor }) {
  const label = waitsFor === "paused" ? "Resume" : "Try now";
  const tone = state === "error" ? "bad" : "warn";
  const ending = release(waitsFor, label, "agent.resume", { agent: name });
  return need(
    `held ${name}`,
    tone,
    state === "idle" ? "held" : state,
    agentLink(name),
    [],
    h("p", inline(why)),
    ending,
  );
}

export function problemCard(text) {
  return need(`problem ${text}`, "bad", "problem", "Not working", [], h("p", inline(text)));
}

export function holdCard({ reason, detail }) {
  const ending = release(reason, "Resume all", "supervisor.resume", {});
  return need(
    `hold ${reason}`,
    "warn",
    reason,
    "No turn starts",
    [],
    h("p", inline(capital(detail))),
    ending,
  );
}
