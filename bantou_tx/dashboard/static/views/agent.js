// One agent or cap: its latest turn as it happens, its past turns, its queue and its changes.

import { composer, lastSent } from "../compose.js";
import { h } from "../dom.js";
import { href, isCap, isYou } from "../format.js";
import { letter } from "../mail.js";
import { empty, heading, meta, pager, tabs } from "../parts.js";
import { AGENT_NEWS, controls, spentToday, stateBadge, why } from "../roster.js";
import { call } from "../socket.js";
import { Transcript } from "../transcript.js";
import { changes } from "./changes.js";
import { loadStory, story, turnLine, turnList } from "./turn.js";

const MOST_TURNS = 10;
const MOST_OWN_WAITING = 3;

export function agent(page) {
  const [name, tab] = page.args;
  const pane = (PANES.get(tab) ?? latestTurns)(page, name);

  const load = () => Promise.all([statusOf(name), pane.load()]);

  function draw([found, content]) {
    const queue = found?.queued ? `Queue (${found.queued})` : "Queue";
    const labels = { turns: "Turns", queue, changes: "Changes" };
    return [
      found
        ? [
            heading([found.name, stateBadge(found)], controls(found)),
            meta(
              why(found),
              found.runtime,
              found.model,
              found.kind !== "cap" && found.lifecycle,
              `${spentToday(found)} today`,
            ),
          ]
        : [heading(name), meta("No agent has this name now.")],
      tabs(
        PANES.has(tab) ? labels[tab] : "Live",
        ["Live", href("agents", name)],
        ["Turns", href("agents", name, "turns")],
        [queue, href("agents", name, "queue")],
        ["Changes", href("agents", name, "changes")],
      ),
      h(".pane", pane.draw(content)),
      found && composer(found.name),
    ];
  }

  return {
    title: name,
    layout: "conversation",
    follows: AGENT_NEWS,
    load,
    draw,
    ...pane.overrides,
  };
}

/** Null for an agent that has been removed, which still has its history. */
async function statusOf(name) {
  try {
    return await call("agent.why", { agent: name });
  } catch (error) {
    if (error.reason !== "unknown_agent") throw error;
    const { turns } = await call("turn.list", { agent: name, limit: 1 });
    if (!turns.length) throw error;
    return null;
  }
}

/** Each new turn is added below, so that none is taken away from its reader. */
function latestTurns(page, name) {
  let followed = [];
  let hasLeft = false;
  page.onLeave(() => {
    hasLeft = true;
    followed.forEach(({ transcript }) => transcript.stop());
  });

  async function load() {
    // Asked first, so that a message on its way into a turn is not missed in both places.
    const waiting = await ownWaiting(name);
    const last = followed.at(-1)?.transcript.id ?? 0;
    const { turns } = await call("turn.list", { agent: name, limit: last ? MOST_TURNS : 1 });
    if (hasLeft) return {};
    for (const { id } of turns.filter((turn) => turn.id > last).reverse()) {
      followed.push({ transcript: new Transcript(id, page.redraw) });
    }
    followed = followed.slice(-MOST_TURNS);
    const unfinished = followed.filter(({ loaded }) => !loaded?.turn.outcome);
    await Promise.all(
      unfinished.map(async (each) => (each.loaded = await loadStory(each.transcript))),
    );
    return { stories: followed.map(({ loaded }) => loaded), waiting };
  }

  function draw({ stories, waiting }) {
    if (!stories.length && !waiting.length)
      return empty(
        "No turn yet",
        `${isCap(name) ? "Kick it" : "Send it a message"} below, and watch it work here.`,
      );
    const running = stories.filter(({ turn }) => !turn.outcome);
    const taken = new Set(running.flatMap(({ turn }) => turn.messages.map(({ number }) => number)));
    const queued = waiting.filter(({ number }) => !taken.has(number)).map(letter);
    return [
      stories.map((loaded) =>
        h(".story", { key: loaded.turn.id }, turnLine(loaded.turn), story(loaded)),
      ),
      queued.length > 0 && h(".queued", queued),
    ];
  }

  return { load, draw, overrides: { isGrowing: () => true, opensAtEnd: true } };
}

/** The operator's last few messages that wait. Everyone's would push the turn out of sight. */
async function ownWaiting(name) {
  const { messages, nextCursor } = await call("message.list", { agent: name, limit: 20 });
  const number = lastSent.get(name);
  if (nextCursor && number > messages.at(-1).number)
    messages.push(await call("message.get", { number }).catch(() => ({})));
  return messages
    .filter(({ from, state }) => isYou(from) && state === "waiting")
    .slice(-MOST_OWN_WAITING);
}

function pastTurns(page, name) {
  const shown = pager(page, 20);
  return {
    load: () => call("turn.list", { agent: name, limit: shown.limit }),
    draw: ({ turns, nextCursor }) =>
      turns.length
        ? [turnList(turns), shown.button(nextCursor)]
        : empty("No turn yet", "Each message that it handles is kept here."),
  };
}

function queue(page, name) {
  const shown = pager(page, 20);
  return {
    load: () => call("message.list", { agent: name, limit: shown.limit }),
    draw: ({ messages, nextCursor }) =>
      messages.length
        ? [messages.map(letter), shown.button(nextCursor)]
        : empty("Nothing waits", "What you send during a turn waits here for the next."),
  };
}

const PANES = new Map([
  ["turns", pastTurns],
  ["queue", queue],
  ["changes", changes],
]);
