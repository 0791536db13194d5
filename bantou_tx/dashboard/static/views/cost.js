// What has been spent, by day, by agent and per landed task, and what may be.

import { ask, field } from "../actions.js";
import { h } from "../dom.js";
import { compact, count, day, dollars, gist, href, number } from "../format.js";
import { actions, agentLink, empty, facts, filter, heading, meta, section, table } from "../parts.js";
import { call } from "../socket.js";

const LIMITS = {
  perTurn: "A turn",
  perAgentPerDay: "An agent's day",
  perDay: "Everyone's day",
  total: "In total",
};
const PERIODS = { Today: 1, "7 days": 7, "30 days": "", "90 days": 90 };
const UNITS = { usd: dollars, tokens: compact };
const FOLLOWS = /^(budget\.|turn\.finished|clock\.|task\.updated)/;
const period = (days) => (days === 1 ? "today" : `in ${days} days`);
const sum = (shares, unit) => shares.reduce((total, share) => total + share[unit], 0);

export function cost(page) {
  const days = Math.min(Math.max(Math.round(page.query.days) || 30, 1), 366);
  page.onLeave(() => delete page.query.edit);

  async function load() {
    const [spent, landed, budgets] = await Promise.all([
      call("usage.daily", { days }),
      call("usage.landed", { days }),
      call("budget.get"),
    ]);
    if (page.query.edit) {
      delete page.query.edit;
      history.replaceState(history.state, "", href("cost"));
      editBudget(budgets);
    }
    return { ...spent, landed, ...budgets };
  }

  function draw({ days: each, agents, landed, budget, text, isDefault }) {
    const [usd, tokens] = [sum(each, "usd"), sum(each, "tokens")];
    // Codex gives no prices, so where it has worked, only tokens show all the work.
    const isPriced = usd > 0 && !landed.overall.unpricedTokens;
    const units = [usd > 0 && "usd", !isPriced && "tokens"].filter(Boolean);
    const unit = units.at(-1);
    const most = Math.max(...agents.map((agent) => agent[unit]), Number.MIN_VALUE);
    const columns = {
      Agent: (a) => agentLink(a.key),
      [isPriced ? "Share of the cost" : "Share of the tokens"]: (a) =>
        h(".share", { style: { width: `${(100 * a[unit]) / most}%` } }),
      "Cost#": (a) => dollars(a.usd || null),
      "Tokens#": (a) => compact(a.tokens),
      "Cache reads#": (a) => compact(a.cacheReadTokens),
      "Cache writes#": (a) => compact(a.cacheWriteTokens),
    };
    return [
      heading(
        "Cost",
        actions(h("button", { onclick: () => editBudget({ budget, isDefault }) }, "Set the budget")),
      ),
      meta(`Budget: ${text}`),
      filter("cost", "days", page.query.days, PERIODS),
      tokens
        ? [
            h(
              ".card",
              h(
                "p.total",
                h("strong", usd ? dollars(usd) : `${compact(tokens)} tokens`),
                h("span.muted", `${usd ? ` and ${compact(tokens)} tokens` : ""} ${period(days)}`),
              ),
              days > 1 && units.map((unit) => chart(each, unit, budget.perDay[unit])),
              h(".breakdown", tokensOf(landed.overall)),
            ),
            section("By agent", null, h(".spenders", table(agents, columns))),
          ]
        : empty(
            "Nothing has been spent in this time",
            "Each turn's tokens and cost are counted here. A budget stops agents at a limit.",
          ),
      landed.count > 0 && landedTasks(landed, days),
    ];
  }

  return { title: "Cost", follows: FOLLOWS, load, draw };
}

function tokensOf(line) {
  const sent = line.inputTokens + line.cacheReadTokens + line.cacheWriteTokens;
  const withShare = (tokens) => [
    h("span", compact(tokens)),
    sent > 0 && h("span.muted", `${Math.round((100 * tokens) / sent)}% of input`),
  ];
  return [
    facts({
      "Cache reads": withShare(line.cacheReadTokens),
      "Cache writes": withShare(line.cacheWriteTokens),
      "Other input": withShare(line.inputTokens),
      Output: compact(line.outputTokens),
    }),
    h(
      "p.muted",
      "The count of tokens leaves out cache reads, as budgets do.",
      line.unpricedTokens > 0 && ` The dollars leave out ${unpriced(line.unpricedTokens)}.`,
    ),
  ];
}

const unpriced = (tokens) => `${compact(Math.round(tokens))} tokens with no price`;

/** Dollars where the CLI gave them, and tokens where it did not. */
function costOf(line, tasks = 1) {
  const parts = [
    line.usd != null && dollars(line.usd / tasks),
    line.unpricedTokens > 0 && unpriced(line.unpricedTokens / tasks),
  ];
  return parts.filter(Boolean).join(" + ") || "Nothing";
}

function landedTasks({ count: landed, own, shared, overall, tasks }, days) {
  const columns = {
    Task: (task) => h("a", { href: href("tasks", task.id) }, gist(task.title, 80)),
    "Turns#": ({ spent }) => number(spent.turns),
    "Cache reads#": ({ spent }) => compact(spent.cacheReadTokens),
    "Cache writes#": ({ spent }) => compact(spent.cacheWriteTokens),
    "Cost#": ({ spent }) => costOf(spent),
  };
  return section(
    "Per landed task",
    h("span.muted", `${count(landed, "task")} landed`),
    h(
      ".card",
      h(
        "p.total",
        h("strong", costOf(own, landed)),
        h("span.muted", " for a task's own turns and reviews, on whatever days they ran"),
      ),
      h(
        ".breakdown",
        h("p.muted", "That leaves out the rest of the team's work. Shared among the same tasks:"),
        facts({
          "Turns about no task, a lead's or a cap's": costOf(shared, landed),
          [`All spent ${period(days)}, landed or not`]: costOf(overall, landed),
        }),
      ),
    ),
    h(".landed", table(tasks, columns)),
    landed > tasks.length && h("p.muted", `The latest ${tasks.length} are listed.`),
  );
}

/** The least round number that is not below `value`, and has a round half. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}

function chart(days, unit, limit) {
  const label = UNITS[unit];
  const most = Math.max(...days.map((each) => each[unit]));
  const showsLimit = limit > 0 && limit <= most * 3;
  const top = roundUp(Math.max(most, showsLimit ? limit : 0));
  const height = (value) => `${(100 * value) / top}%`;
  const every = Math.ceil(days.length / 5);
  const column = (each, index) => {
    const date = day(new Date(`${each.key}T12:00`));
    const title = `${date}: ${dollars(each.usd)}, ${number(each.tokens)} tokens`;
    const isLabelled = (days.length - 1 - index) % every === 0;
    return h(
      ".day",
      { title, role: "img", "aria-label": title },
      h("i", { style: { height: height(each[unit]) } }),
      isLabelled && h("span", date),
    );
  };
  return h(
    ".columns",
    { key: unit },
    h("span.axis", unit === "usd" ? "Dollars" : "Tokens"),
    [0, top / 2, top].map((value) =>
      h(".level", { style: { bottom: height(value) } }, h("span", label(value))),
    ),
    days.map(column),
    showsLimit && h(".limit", { style: { bottom: height(limit) } }, h("span", "budget")),
  );
}

function editBudget({ budget, isDefault }) {
  const submit = (fields) => {
    const amount = (name, unit) =>
      fields[`${name}.${unit}`] ? Number(fields[`${name}.${unit}`]) : undefined;
    const limits = Object.keys(LIMITS).map((name) => [
      name,
      { usd: amount(name, "usd"), tokens: amount(name, "tokens") },
    ]);
    // An empty `perDay` would lift the default, so one that was empty before is left out.
    const hasAmount = (limit) => limit.usd || limit.tokens;
    const given = limits.filter(([name, limit]) => hasAmount(limit) || hasAmount(budget[name]));
    return call("budget.set", Object.fromEntries(given));
  };
  const input = (name, unit, step) => ({
    name: `${name}.${unit}`,
    type: "number",
    min: 0,
    step,
    value: budget[name][unit],
    placeholder: isDefault && name === "perDay" && unit === "usd" ? "The default" : "No limit",
  });
  const row = ([name, label]) =>
    h(
      ".pair",
      field(`${label}, in dollars`, "input", input(name, "usd", "any")),
      field(`${label}, in tokens`, "input", input(name, "tokens", 1)),
    );
  ask("Budget", "Save", submit, { draft: "budget" }, Object.entries(LIMITS).map(row));
}
