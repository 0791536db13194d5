// All that waits for the operator, the most urgent first, and the news that asks for nothing.

import { button } from "./actions.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import * as cards from "./needs.js";
import { capsuleChanges } from "./review.js";
import { call, Refused } from "./socket.js";
import { steadyList } from "./steady.js";

const MOST = 1000;
const NOUNS = {
  questions: "question",
  notices: "notice",
  mail: "message",
  held: "held message",
  dead: "dead letter",
};

/** Await `load()`, and hand what it gives to `drawNeeds` and `drawNews`. */
export function inbox(page) {
  const changes = capsuleChanges(page, { isFolded: true });
  const [needsList, newsList] = [steadyList(page.redraw), steadyList(page.redraw)];
  const limits = { approvals: 10, reviews: 5, questions: 10, notices: 5, mail: 5 };
  Object.assign(limits, { held: 3, dead: 3, news: 3 });
  const missed = new Map();

  async function load() {
    const [asked, found] = await Promise.all([
      call("approval.list", { limit: limits.approvals }),
      call("inbox.get", { limit: Math.max(...Object.values(limits)) }),
    ]);
    for (const [name, group] of Object.entries(found.groups)) group.messages.splice(limits[name]);
    found.reviews.splice(limits.reviews);
    await Promise.all([changes.load(found.reviews), ...found.groups.notices.messages.map(loadMissed)]);
    return { ...found, approvals: asked.approvals };
  }

  /** Its notice has only the start of a request, and a rule would cover all of it. */
  async function loadMissed({ id, payload }) {
    if (payload?.reason !== "denied" || missed.has(id)) return;
    try {
      missed.set(id, await call("approval.get", { id: payload.approval }));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
  }

  function more(name, shown, all) {
    const onclick = () => {
      limits[name] = Math.min(limits[name] * 4, MOST);
      page.reload();
    };
    const label = `Show more (${number(all - shown)})`;
    return shown < all && limits[name] < MOST && h("button.more", { key: `more ${name}`, onclick }, label);
  }

  /** Its buttons name each message, so one that comes meanwhile is left alone. */
  function group(name, { numbers, messages }, card, labels = {}) {
    const title = name === "news" ? "Answers and news" : count(numbers.length, NOUNS[name]);
    const buttons = Object.entries(labels).map(([label, method]) => button(label, method, { numbers }));
    const hasLine = name === "news" ? numbers.length > 0 : numbers.length > 1 && buttons.length > 0;
    return [
      hasLine && cards.groupLine(name, numbers.length < MOST ? title : `${title}, or more`, buttons),
      messages.map(card),
      more(name, messages.length, numbers.length),
    ];
  }

  function drawNeeds({ approvals, groups, reasons, reviews, reviewCount }, glance) {
    const stuck = (message) => cards.stuckCard(message, reasons[message.number]);
    const notice = (message) =>
      missed.has(message.id)
        ? cards.missedCard(message, missed.get(message.id))
        : cards.noticeCard(message);
    const unstick = { "Retry all": "message.retry_many", "Give up all": "message.dismiss" };
    const dismiss = { "Dismiss all": "message.dismiss" };
    const unlisted = glance.heldCount - glance.held.length;
    const all = [
      glance.problems.map(cards.problemCard),
      glance.holds.map(cards.holdCard),
      approvals.map(cards.approvalCard),
      more("approvals", approvals.length, glance.approvals),
      group("questions", groups.questions, cards.letterCard),
      reviews.map((capsule) => cards.reviewCard(capsule, changes)),
      more("reviews", reviews.length, reviewCount),
      glance.held.map(cards.heldCard),
      unlisted > 0 && h("a.more", { key: "held agents", href: "#/agents" }, `${number(unlisted)} more are held`),
      glance.tasks.blocked > 0 && cards.blockedCard(glance.tasks.blocked),
      group("notices", groups.notices, notice, dismiss),
      group("mail", groups.mail, cards.letterCard, dismiss),
      group("held", groups.held, stuck, unstick),
      group("dead", groups.dead, stuck, unstick),
    ];
    return needsList(all.flat(2).filter(Boolean));
  }

  function drawNews({ groups }) {
    const all = group("news", groups.news, cards.newsCard, { "Clear all": "message.dismiss" });
    const list = newsList(all.flat().filter(Boolean));
    return list && h(".tidings", list);
  }

  return { load, drawNeeds, drawNews };
}
