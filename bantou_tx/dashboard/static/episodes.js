// A task's turns and steps, in the order that they happened.

import { exact } from "./diff.js";
import { h } from "./dom.js";
import { capital, compact, dollars, duration, href } from "./format.js";
import { party } from "./mail.js";
import { link, markdown, verbatim, writtenBy } from "./markdown.js";
import { badge, meta, time, toneOf } from "./parts.js";

/** How much of a turn's result `task.story` gives. */
const EXCERPT = 2000;

/** Each kind of step has a tone and a headline. `by` is who took it, unless the daemon did. */
const STEPS = {
  assigned: ["plain", ({ text }) => ["Assigned to ", party(text)]],
  released: ["plain", () => "Left with no assignee"],
  edited: ["plain", ({ text }) => `Edited: ${text}`],
  submitted: ["busy", () => "Submitted for review"],
  approved: ["good", () => "Approved"],
  rejected: ["warn", () => "Sent back in review"],
  returned: ["warn", () => "Sent back"],
  check_passed: ["good", ({ text }) => ["Passed the check ", h("code", exact(text))]],
  check_failed: ["bad", () => "Failed the check"],
  proposed: ["busy", () => "Ready for its pull request"],
  landed: ["good", () => "Landed"],
  dropped: ["bad", () => "Dropped from the branch"],
  abandoned: ["warn", () => "Its change was withdrawn"],
  blocked: ["warn", () => "Blocked"],
  failed: ["bad", () => "Failed"],
  done: ["good", () => "Done"],
  reopened: ["busy", () => "Put back to work"],
};

export function episodeList({ episodes, capsules }) {
  const draw = ({ turn, remarks, step }) =>
    turn ? turnEpisode(turn, remarks ?? []) : stepEpisode(step, capsules);
  return h("ol.episodes", episodes.map(draw));
}

function turnEpisode(turn, remarks) {
  const { id, outcome = "running", result } = turn;
  const page = href("turns", id);
  const remark = ({ number, by, text }) =>
    h(
      ".letter",
      { key: number },
      meta(by === "system" ? "From the forge" : ["From ", party(by)]),
      writtenBy(by, text),
    );
  return h(
    "li",
    { key: id, class: toneOf(outcome) },
    h(
      "header",
      h("span", h("a.name", { href: page }, `Turn ${id}`), " of ", party(turn.agent)),
      outcome !== "completed" && badge(outcome),
      meta(
        turn.finishedAt && duration(turn.finishedAt - turn.startedAt),
        turn.usd != null ? dollars(turn.usd) : turn.tokens && `${compact(turn.tokens)} tokens`,
        time(turn.startedAt),
      ),
    ),
    remarks.map(remark),
    result && markdown(result),
    [...result].length >= EXCERPT && h("a", { href: page }, "Read the rest"),
    turn.denied?.length > 0 &&
      h("p.waits", `Denied: ${turn.denied.map((each) => each.tool).join(", ")}`),
    turn.finishedAt && outcome !== "completed" && verbatim(`The turn ${turn.story}`),
  );
}

function stepEpisode(step, capsules) {
  const { kind, by, at, commit, text } = step;
  const [tone, headline] = STEPS[kind] ?? ["plain", () => capital(kind)];
  const pullRequest = capsules.find(({ id }) => id === step.capsule)?.pullRequest;
  return h(
    "li.step",
    { key: `${kind} ${at}`, class: tone },
    h(
      "header",
      h("span", h("strong", headline(step)), by !== "system" && [" by ", party(by)]),
      meta(commit && h("code", commit.slice(0, 8)), at && time(at)),
    ),
    kind === "proposed" && pullRequest && link(pullRequest),
    text && detail(step),
  );
}

function detail({ kind, by, text }) {
  if (kind === "check_failed") return h("details", h("summary", "Its output"), output(text));
  if (kind === "returned") return output(text);
  // The headline has named the reviewer.
  if (kind === "rejected") return writtenBy(by, text.replace(`${by} says: `, ""));
  return ["blocked", "failed"].includes(kind) && writtenBy(by, text);
}

/** It opens at its end, where a check says what has failed. */
export const output = (text) => h("pre.output.short", { oncreate: showEnd }, text);

function showEnd(element) {
  const observer = new ResizeObserver(() => {
    if (!element.clientHeight) return;
    element.scrollTop = element.scrollHeight;
    observer.disconnect();
  });
  observer.observe(element);
}
