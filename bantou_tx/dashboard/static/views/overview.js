// Whether all is well, and what needs a person if it is not.

import { button } from "../actions.js";
import { kickCap, writeMessage } from "../compose.js";
import { h } from "../dom.js";
import { compact, dollars, href, number } from "../format.js";
import { goalButton } from "../goal.js";
import { inbox } from "../inbox.js";
import { actions, section } from "../parts.js";
import { report } from "../report.js";
import { AGENT_NEWS, nobody, roster } from "../roster.js";
import { call } from "../socket.js";
import { turnList } from "./turn.js";

export function overview(page) {
  const waiting = inbox(page);
  const past = report(page);

  async function load() {
    const [glance, mail, recent] = await Promise.all([
      call("overview.get", { limit: 8 }),
      waiting.load(),
      call("turn.list", { limit: 12 }),
    ]);
    const turns = recent.turns.filter((turn) => turn.outcome).slice(0, 5);
    return { glance, mail, turns, happened: await past.load(glance.now) };
  }

  function draw({ glance, mail, turns, happened }) {
    const { needs, holds, agents } = glance;
    const isPaused =
      holds.some(({ reason }) => reason === "paused") &&
      agents.every(({ state }) => state === "paused");
    const verdict = needs
      ? `${number(needs)} ${needs === 1 ? "thing needs" : "things need"} you`
      : "All is well";
    return [
      h(
        "header.heading",
        h("h1.verdict", { class: needs ? "warn" : "good" }, verdict),
        actions(
          glance.matched > 0 && !isPaused && button("Pause all", "supervisor.pause", {}),
          h(
            "button",
            { key: "kick", onclick: kickCap, class: !glance.members && "primary" },
            "Kick a cap",
          ),
          glance.members > 0 && goalButton(),
          glance.members > 0 && h("button.primary", { onclick: writeMessage }, "New message"),
        ),
      ),
      figures(glance),
      past.draw(happened),
      waiting.drawNeeds(mail, glance),
      waiting.drawNews(mail),
      section(
        "Agents",
        glance.matched > glance.agents.length &&
          h("a", { href: href("agents") }, `All ${number(glance.matched)}`),
        glance.matched ? roster(glance.agents) : nobody(),
      ),
      turns.length > 0 &&
        section(
          "Latest turns",
          h("a", { href: href("timeline") }, "Timeline"),
          turnList(turns, true),
        ),
    ];
  }

  const follows = new RegExp(`${AGENT_NEWS.source}|^(task|capsule|trouble|store)`);
  return { title: "Overview", follows, load, draw };
}

function budgetNote({ today, dailyBudget, isDefaultBudget, budgetUsed }) {
  if (!dailyBudget.usd) return `${compact(today.tokens)} tokens`;
  const used = `${Math.round(100 * budgetUsed)}% of ${dollars(dailyBudget.usd)}`;
  return isDefaultBudget ? `keys: ${used}` : used;
}

function figures(overview) {
  const { running, members, caps, queued, today, tasks } = overview;
  const figure = (target, label, value, note) =>
    h(
      "a",
      { href: href(target) },
      h("span.muted", label),
      h("strong", value),
      h("span.muted.note", note),
    );
  const all = Object.values(tasks).reduce((sum, each) => sum + each, 0);
  const { done = 0, failed = 0 } = tasks;
  return h(
    ".card.flush.figures",
    figure("agents", "Running", number(running), `of ${number(members + caps)}`),
    figure("agents", "Queued", number(queued), queued === 1 ? "message" : "messages"),
    figure("tasks", "Open tasks", number(all - done - failed), `of ${number(all)}`),
    figure("cost", "Today", dollars(today.usd), budgetNote(overview)),
  );
}
