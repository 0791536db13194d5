// One agent or cap: its latest turn as it happens, its past turns, its queue and its changes.

import { composer } from "../compose.js";
import { fileList, filesIn } from "../diff.js";
import { h } from "../dom.js";
import { count, href, isCap } from "../format.js";
import { letter } from "../mail.js";
import { empty, heading, meta, pager, tabs } from "../parts.js";
import { AGENT_NEWS, controls, spentToday, stateBadge, why } from "../roster.js";
import { call } from "../socket.js";
import { Transcript } from "../transcript.js";
import { loadStory, story, turnLine, turnList } from "./turn.js";

const MOST_TURNS = 10;

export function agent(page) {
  const [name, tab] = page.args;
  const pane = (PANES.get(tab) ?? latestTurns)(page, name);

  const load = () => Promise.all([call("agent.why", { agent: name }).catch(orGone), pane.load()]);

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

// An agent that has been removed still has its history.
function orGone(error) {
  if (error.reason !== "unknown_agent") throw error;
  return null;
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
    const last = followed.at(-1)?.transcript.id ?? 0;
    const { turns } = await call("turn.list", { agent: name, limit: last ? MOST_TURNS : 1 });
    if (hasLeft) return [];
    for (const { id } of turns.filter((turn) => turn.id > last).reverse()) {
      followed.push({ transcript: new Transcript(id, page.redraw) });
    }
    followed = followed.slice(-MOST_TURNS);
    const unfinished = followed.filter(({ loaded }) => !loaded?.turn.outcome);
    await Promise.all(
      unfinished.map(async (each) => (each.loaded = await loadStory(each.transcript))),
    );
    return followed.map(({ loaded }) => loaded);
  }

  function draw(stories) {
    if (!stories.length)
      return empty(
        "No turn yet",
        `${isCap(name) ? "Kick it" : "Send it a message"} below, and watch it work here.`,
      );
    return stories.map((loaded) =>
      h(".story", { key: loaded.turn.id }, turnLine(loaded.turn), story(loaded)),
    );
  }

  return { load, draw, overrides: { isGrowing: () => true } };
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

function changes(page, name) {
  const drawFiles = fileList(page.redraw);
  const advice = isCap(name)
    ? "Kick it with a repository, and all that it has yet to push shows here."
    : [
        "With ",
        h("code", "gitRoot"),
        " in the config, all that an agent changes in its worktree shows here.",
      ];
  return {
    load: async () => filesIn((await call("agent.diff", { agent: name })).diff),
    draw: (files) =>
      files.length
        ? [meta(`${count(files.length, "file")} changed since it branched`), drawFiles(files)]
        : empty("No changes", advice),
    // Each look runs git, so it is not repeated for every tool or message.
    overrides: { follows: /^(turn|hold|clock)\./ },
  };
}

const PANES = new Map([
  ["turns", pastTurns],
  ["queue", queue],
  ["changes", changes],
]);
