// Whether all is well, and what needs a person if it is not.

import { button } from "../actions.js";
import { kickCap, writeMessage } from "../compose.js";
import { h } from "../dom.js";
import { compact, dollars, href, number } from "../format.js";
import {
  approvalCard,
  heldCard,
  holdCard,
  inboxCard,
  problemCard,
  reviewCard,
  stuckCard,
} from "../needs.js";
import { actions, pager, section } from "../parts.js";
import { awaitsYou, capsuleChanges } from "../review.js";
import { AGENT_NEWS, nobody, roster } from "../roster.js";
import { call } from "../socket.js";
import { turnList } from "./turn.js";

export function overview(page) {
  const shown = pager(page, 10, 1000);
  const changes = capsuleChanges(page, { isFolded: true });

  async function load() {
    const { limit } = shown;
    const [glance, asked, inbox, dead, held, submitted, recent] = await Promise.all([
      call("overview.get", { limit: 8 }),
      call("approval.list", { limit }),
      call("message.list", { agent: "human", limit }),
      call("message.list", { state: "dead", limit }),
      call("message.list", { state: "held", limit }),
      call("capsule.list", { reviewer: "human", status: "in_review", limit }),
      call("turn.list", { limit: 12 }),
    ]);
    const hasMore = [asked, inbox, dead, held, submitted].some((list) => list.nextCursor);
    const stuck = [...dead.messages, ...held.messages];
    const reviews = submitted.capsules.filter(awaitsYou);
    await changes.load(reviews);
    return {
      glance,
      hasMore,
      turns: recent.turns.filter((turn) => turn.outcome).slice(0, 5),
      cards: () => cards(glance, asked.approvals, inbox.messages, stuck, reviews, changes),
    };
  }

  function draw({ glance, hasMore, turns, ...more }) {
    const cards = more.cards();
    const isPaused = glance.holds.some((hold) => hold.reason === "paused");
    const total = `${number(cards.length)}${hasMore ? "+" : ""}`;
    const verdict = cards.length
      ? `${total} ${total === "1" ? "thing needs" : "things need"} you`
      : "All is well";
    return [
      h(
        "header.heading",
        h("h1.verdict", { class: cards.length ? "warn" : "good" }, verdict),
        actions(
          glance.matched > 0 && !isPaused && button("Pause all", "supervisor.pause", {}),
          h(
            "button",
            { key: "kick", onclick: kickCap, class: !glance.members && "primary" },
            "Kick a cap",
          ),
          glance.members > 0 && h("button.primary", { onclick: writeMessage }, "New message"),
        ),
      ),
      figures(glance),
      cards.length > 0 && h(".needs", cards, shown.button(hasMore)),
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

function cards(glance, approvals, inbox, stuck, reviews, changes) {
  const notices = inbox.filter((message) => message.from === "system");
  const noticeOf = new Map(notices.map((notice) => [notice.payload?.message, notice]));
  const told = new Set(stuck.map((message) => noticeOf.get(message.number)));
  const isShown = ({ type, payload }) =>
    type === "review_requested" &&
    reviews.some(({ id }) => payload.startsWith?.(`Review capsule ${id.slice(0, 8)}`));
  return [
    ...glance.problems.map(problemCard),
    ...approvals.map(approvalCard),
    ...reviews.map((capsule) => reviewCard(capsule, changes)),
    ...glance.holds.map(holdCard),
    ...inbox.filter((message) => message.from !== "system").map(inboxCard),
    ...stuck.map((message) => stuckCard(message, noticeOf.get(message.number))),
    ...glance.held.map(heldCard),
    ...notices.filter((notice) => !told.has(notice) && !isShown(notice)).map(inboxCard),
  ];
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
