// When each agent ran, and how its turns ended.

import { h } from "../dom.js";
import { clock, count, day, duration, href, when, words } from "../format.js";
import { agentLink, badge, empty, filter, heading, pager, toneOf } from "../parts.js";
import { call } from "../socket.js";

const WINDOWS = { "15 min": 15, "1 hour": "", "6 hours": 360, "1 day": 1440, "7 days": 10_080 };
const TICK_MINUTES = [1, 2, 5, 15, 30, 60, 120, 360, 720, 1440, 2880, 10_080];
const MINUTE = 60_000;
const byName = new Intl.Collator("en", { numeric: true });

export function timeline(page) {
  const shown = pager(page, 16);
  const minutes = Number(page.query.minutes) || 60;

  function draw({ since, now, turns }) {
    const lanes = [...Map.groupBy(turns, (turn) => turn.agent)].sort(([a], [b]) =>
      byName.compare(a, b),
    );
    const isCut = since > now - minutes * MINUTE;
    return [
      heading("Timeline"),
      filter("timeline", "minutes", page.query.minutes, WINDOWS),
      turns.length
        ? chart(lanes.slice(0, shown.limit), since, now)
        : empty("No turn ran in this time", "Look further back, or send an agent a message."),
      turns.length > 0 &&
        h(
          ".legend",
          badge("completed"),
          badge("running"),
          badge("interrupted"),
          badge("held up", "warn"),
          badge("failed"),
          h(
            "span.muted",
            isCut ? `The last ${count(turns.length, "turn")}` : count(turns.length, "turn"),
          ),
        ),
      shown.button(lanes.length > shown.limit),
    ];
  }

  return {
    title: "Timeline",
    layout: "wide",
    follows: /^(turn|clock)\./,
    load: () => call("turn.timeline", { minutes }),
    draw,
  };
}

function ticks(since, now) {
  const step =
    MINUTE * (TICK_MINUTES.find((minutes) => (now - since) / (minutes * MINUTE) <= 5) ?? 43_200);
  const offset = new Date().getTimezoneOffset() * MINUTE;
  const found = [];
  for (let at = Math.ceil((since - offset) / step) * step + offset; at < now; at += step) {
    found.push({ at, label: step >= 1440 * MINUTE ? day(at) : clock(at) });
  }
  return found;
}

function chart(lanes, since, now) {
  const percent = (at) => (100 * Math.max(at - since, 0)) / Math.max(now - since, 1);
  const bar = ({ id, startedAt, finishedAt, outcome }) => {
    const end = finishedAt ?? now;
    const title = `Turn ${id}: ${words(outcome ?? "running")}, ${when(startedAt)}, ${duration(end - startedAt)}`;
    const style = {
      left: `${percent(startedAt)}%`,
      width: `${percent(end) - percent(startedAt)}%`,
    };
    return h("a.bar", {
      key: id,
      href: href("turns", id),
      title,
      class: toneOf(outcome ?? "running"),
      style,
    });
  };
  const tick = ({ at, label }) => h("span", { style: { left: `${percent(at)}%` } }, label);
  return h(
    ".card.timeline",
    h(".ticks", ticks(since, now).map(tick)),
    lanes.map(([agent, turns]) =>
      h(".lane", { key: agent }, agentLink(agent), h(".track", turns.map(bar))),
    ),
  );
}
