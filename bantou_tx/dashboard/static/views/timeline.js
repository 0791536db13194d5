// When each agent ran, and how its turns ended.

import { h } from "../dom.js";
import { clock, count, day, duration, href, when, words } from "../format.js";
import { actions, agentLink, badge, empty, heading, pager, tabs, toneOf } from "../parts.js";
import { call } from "../socket.js";

const WINDOWS = { "15 min": 15, "1 hour": "", "6 hours": 360, "1 day": 1440, "7 days": 10_080 };
const TICK_MINUTES = [1, 2, 5, 15, 30, 60, 120, 360, 720, 1440, 2880, 10_080];
const MINUTE = 60_000;
const byName = new Intl.Collator("en", { numeric: true });

export function timeline(page) {
  const shown = pager(page, 16);
  const minutes = Number(page.query.minutes) || 60;
  const asked = Number(page.query.until) || null;
  const moved = (until) => href("timeline", { ...page.query, until });

  function draw({ since, until, now, turns, earlier }) {
    const lanes = [...Map.groupBy(turns, (turn) => turn.agent)].sort(([a], [b]) =>
      byName.compare(a, b),
    );
    const isCut = since > until - minutes * MINUTE;
    const later = 2 * until - since;
    const length = ([label, minutes]) => [label, href("timeline", { minutes, until: asked })];
    return [
      heading(
        "Timeline",
        actions(
          earlier && h("a.button", { href: moved(earlier) }, "← Earlier"),
          asked && later < now && h("a.button", { href: moved(later) }, "Later →"),
          asked && h("a.button", { href: moved(null) }, "Now"),
        ),
      ),
      tabs(
        Object.keys(WINDOWS).find((label) => (WINDOWS[label] || 60) === minutes),
        ...Object.entries(WINDOWS).map(length),
      ),
      h(
        "p.muted",
        `${count(turns.length, "turn")} from ${when(since)} to ${asked ? when(until) : "now"}.`,
        isCut && " No more fit at once, so the rest are under Earlier.",
      ),
      turns.length
        ? chart(lanes.slice(0, shown.limit), since, until, now)
        : empty("No turn ran in this time", "Look further back, or send an agent a message."),
      turns.length > 0 &&
        h(
          ".legend",
          badge("completed"),
          badge("running"),
          badge("interrupted"),
          badge("held up", "warn"),
          badge("failed"),
        ),
      shown.button(lanes.length > shown.limit),
    ];
  }

  return {
    title: "Timeline",
    layout: "wide",
    follows: /^(turn|clock)\./,
    load: () => call("turn.timeline", { minutes, until: asked }),
    draw,
  };
}

function ticks(since, until) {
  const step =
    MINUTE * (TICK_MINUTES.find((minutes) => (until - since) / (minutes * MINUTE) <= 5) ?? 43_200);
  const offset = new Date().getTimezoneOffset() * MINUTE;
  const found = [];
  for (let at = Math.ceil((since - offset) / step) * step + offset; at < until; at += step) {
    found.push({ at, label: step >= 1440 * MINUTE ? day(at) : clock(at) });
  }
  return found;
}

function chart(lanes, since, until, now) {
  const percent = (at) => 100 * Math.min(Math.max((at - since) / (until - since), 0), 1);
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
    h(".ticks", ticks(since, until).map(tick)),
    lanes.map(([agent, turns]) =>
      h(".lane", { key: agent }, agentLink(agent), h(".track", turns.map(bar))),
    ),
  );
}
