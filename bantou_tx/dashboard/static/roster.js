// Agents and caps in a list, and the operator's hand on each.

import { button } from "./actions.js";
import { h } from "./dom.js";
import { capId, capital, compact, dollars, href, isCap, number } from "./format.js";
import { inline } from "./markdown.js";
import { actions, badge, empty } from "./parts.js";
import { subject, toolName } from "./tools.js";

export const AGENT_NEWS = /^(agent|turn|message|hold|approval|alert|budget|config|tool|clock)\./;

export const stateBadge = (agent) =>
  badge(agent.waitsFor === "approval" ? "needs_you" : agent.state);

/** The daemon's sentence, less the name that stands beside it. */
export function why(agent) {
  if (agent.waitsFor === "approval") return "Waits for your answer.";
  const text = capital(agent.why.slice(agent.name.length + 1));
  // That one quotes an error.
  return agent.waitsFor === "backoff" ? text : inline(text);
}

export function stopButton(name) {
  const stop = isCap(name) ? ["cap.stop", { cap: capId(name) }] : ["agent.stop", { agent: name }];
  const title = "End this turn and its processes";
  return button("Stop", ...stop, { key: "stop", class: "danger", title });
}

/** What `agent.resume` would do for it. */
export function resumeLabel({ state, waitsFor, queued, lifecycle }) {
  if (state === "paused") return "Resume";
  const hasNoWork = !queued && lifecycle !== "24/7" && ["mail", "backoff"].includes(waitsFor);
  return hasNoWork ? "Clear" : "Try now";
}

export function controls(agent) {
  const { name, turn, state, waitsFor } = agent;
  const canResume =
    state === "paused" || state === "error" || ["backoff", "turn_budget"].includes(waitsFor);
  return actions(
    (turn || state === "preparing") && stopButton(name),
    canResume && button(resumeLabel(agent), "agent.resume", { agent: name }, { key: "resume" }),
    state !== "paused" && button("Pause", "agent.pause", { agent: name }, { key: "pause" }),
  );
}

export const spentToday = ({ usdToday, tokensToday }) =>
  tokensToday && !usdToday ? `${compact(tokensToday)} tok` : dollars(usdToday);

function row(agent) {
  const { name, tool, queued } = agent;
  return h(
    ".agent",
    { key: name },
    h(
      "a.who",
      { href: href("agents", name) },
      h("strong", name),
      h("span.muted", [agent.runtime, agent.model].filter(Boolean).join(" · ")),
    ),
    h(".state", stateBadge(agent)),
    h(
      ".doing",
      tool ? h("code.using", h("b", toolName(tool.tool)), ` ${subject(tool.input)}`) : why(agent),
    ),
    h(".queue.number", { class: !queued && "none" }, number(queued), h("span.unit", " queued")),
    h(
      ".spent.number",
      { class: !agent.tokensToday && "none" },
      spentToday(agent),
      h("span.unit", " today"),
    ),
    controls(agent),
  );
}

export function roster(agents) {
  const labels = [
    h("div", "Name"),
    h("div", "State"),
    h("div", "Doing"),
    h(".number", "Queue"),
    h(".number", "Today"),
    h("div"),
  ];
  return h(".card.flush.roster", h(".labels", labels), agents.map(row));
}

export function nobody() {
  return empty("No agents or caps yet", [
    "Kick a cap to give ",
    h("code", "claude"),
    " one job, or run ",
    h("code", "bantou init"),
    " in a repository to set up a team.",
  ]);
}
