// Every agent and cap, and the answers that stand for them.

import { button } from "../actions.js";
import { kickCap, writeMessage } from "../compose.js";
import { exact } from "../diff.js";
import { h } from "../dom.js";
import { actions, agentLink, badge, empty, heading, pager, section, table } from "../parts.js";
import { AGENT_NEWS, nobody, roster } from "../roster.js";
import { call } from "../socket.js";

const RULES = "One about a file or an address holds whatever is written or asked there.";

export function agents(page) {
  const shown = pager(page, 15);
  let match = "";
  const oninput = (event) => {
    match = event.target.value.trim();
    page.reload();
  };

  const load = () =>
    Promise.all([call("overview.get", { limit: shown.limit, match }), call("approval.rules")]);

  function draw([glance, { rules }]) {
    const none =
      glance.members + glance.caps ? empty("No name matches", "Try fewer letters.") : nobody();
    return [
      heading(
        "Agents",
        actions(
          h("input", {
            type: "search",
            placeholder: "Filter by name",
            "aria-label": "Filter by name",
            oninput,
          }),
          h("button", { onclick: kickCap }, "Kick a cap"),
          glance.members > 0 && h("button.primary", { onclick: writeMessage }, "New message"),
        ),
      ),
      glance.matched ? roster(glance.agents) : none,
      shown.button(glance.matched > glance.agents.length),
      rules.length > 0 && section("Standing answers", null, h("p.muted", RULES), ruleTable(rules)),
    ];
  }

  return { title: "Agents", follows: new RegExp(`${AGENT_NEWS.source}|^rule`), load, draw };
}

function ruleTable(rules) {
  return table(rules, {
    Agent: (rule) => agentLink(rule.agent),
    Answer: (rule) => badge(rule.decision === "allow" ? "allowed" : "denied"),
    Request: (rule) => h("code.rule", exact(`${rule.tool} ${rule.subject}`)),
    "#": (rule) => button("Forget", "approval.forget", { id: rule.id }, { key: rule.id }),
  });
}
