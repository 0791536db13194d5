// A turn: what caused it, what it said and did, and what it sent.

import { h } from "../dom.js";
import { capital, compact, dollars, duration, gist, href } from "../format.js";
import { letter } from "../mail.js";
import { markdown, markdownGist, verbatim } from "../markdown.js";
import { approvalCard } from "../needs.js";
import { agentLink, badge, facts, heading, meta, time, toneOf } from "../parts.js";
import { stopButton } from "../roster.js";
import { call } from "../socket.js";
import { subject } from "../tools.js";
import { Transcript } from "../transcript.js";

const MOST_LETTERS = 50;
const outcomeOf = (turn) => turn.outcome ?? "running";
const took = (turn) => turn.finishedAt && duration(turn.finishedAt - turn.startedAt);

export function turn(page) {
  const id = Number(page.args[0]);
  const transcript = new Transcript(id, page.redraw, {
    fromStart: page.query.from === "start",
    earlier: page.keptLimit(0),
  });
  page.onLeave(() => transcript.stop());

  function draw(loaded) {
    const { turn } = loaded;
    return [
      heading(
        [agentLink(turn.agent), h("span.muted", `turn ${id}`), badge(outcomeOf(turn))],
        !turn.outcome && stopButton(turn.agent),
      ),
      facts({
        Started: time(turn.startedAt),
        Took: took(turn),
        Model: turn.model,
        Tokens: compact(turn.tokens),
        Cost: turn.usd != null && dollars(turn.usd),
        Task: turn.task && h("a", { href: href("tasks", turn.task) }, turn.task.slice(0, 8)),
        Skills:
          turn.snapshot &&
          h("a", { href: href("skills", turn.snapshot) }, turn.snapshot.slice(0, 8)),
      }),
      h(".story", story(loaded)),
    ];
  }

  const follows = /^(turn|message|approval)\./;
  const isGrowing = () => !transcript.fromStart && !transcript.hasEnded;
  return {
    title: `Turn ${id}`,
    layout: "conversation",
    follows,
    load: () => loadStory(transcript),
    draw,
    isGrowing,
  };
}

export async function loadStory(transcript) {
  const { id } = transcript;
  const [turn, { approvals }] = await Promise.all([
    call("turn.get", { id }),
    call("approval.list"),
    transcript.ready,
  ]);
  const letters = (messages) => messages.slice(0, MOST_LETTERS).map(letter);
  const asked = approvals.filter((each) => each.turn === id).map(approvalCard);
  // The answer to the operator is the closing text, which stands right above.
  const sent = turn.sent.filter(({ to, payload }) => to !== "human" || payload !== turn.result);
  return { turn, transcript, causes: letters(turn.messages), sent: letters(sent), asked };
}

export function story({ turn, transcript, causes, sent, asked }) {
  const more = (all) =>
    all.length > MOST_LETTERS && h("p.muted", `… and ${all.length - MOST_LETTERS} more`);
  const hasSpoken = transcript.items.some((item) => item.event.type === "text");
  return [
    h(
      ".causes",
      causes.length ? causes : h("p.muted", "No message caused this turn."),
      more(turn.messages),
    ),
    transcript.draw(),
    // Retention may have removed the log, but the result is kept.
    transcript.hasEnded && !hasSpoken && turn.result && result(turn),
    asked,
    !turn.outcome && !asked.length && h(".working", "Working"),
    turn.denied?.map((each) =>
      h(".callout.warn", h("strong", `Denied: ${each.tool} `), h("code", subject(each.input))),
    ),
    turn.outcome &&
      turn.outcome !== "completed" &&
      h(".callout", { class: toneOf(turn.outcome) }, `The turn ${turn.story}`),
    turn.error && !turn.story.includes(turn.error) && h("pre.output", turn.error),
    sent.length > 0 && h(".sent", h("h2", "Sent"), sent, more(turn.sent)),
  ];
}

/** That of a turn that failed is an error's text. */
const result = (turn) => (turn.outcome === "completed" ? markdown : verbatim)(turn.result);

export function turnLine(turn) {
  return meta(
    h("a.name", { href: href("turns", turn.id) }, `Turn ${turn.id}`),
    time(turn.startedAt),
    took(turn),
    turn.usd != null && dollars(turn.usd),
    turn.outcome && badge(turn.outcome),
  );
}

export function turnList(turns, namesAgent = false) {
  const row = (turn) =>
    h(
      "a.row",
      { key: turn.id, href: href("turns", turn.id) },
      h("strong", namesAgent ? turn.agent : `Turn ${turn.id}`),
      h(".state", badge(outcomeOf(turn))),
      h(
        ".doing",
        turn.outcome === "completed" ? markdownGist(turn.result) : capital(gist(turn.story)),
      ),
      meta(took(turn), turn.usd != null && dollars(turn.usd), time(turn.startedAt)),
    );
  return h(".card.flush.rows", turns.map(row));
}
