// What the agents have found and written.

import { button } from "../actions.js";
import { h } from "../dom.js";
import { asText, href, words } from "../format.js";
import { party } from "../mail.js";
import { writtenBy } from "../markdown.js";
import {
  actions,
  badge,
  empty,
  facts,
  filter,
  heading,
  meta,
  pager,
  section,
  time,
} from "../parts.js";
import { call } from "../socket.js";

const nameOf = (artifact) => artifact.path ?? `Artifact ${artifact.id}`;
const verifiedBadge = (artifact) => badge(artifact.metadata.verified ? "verified" : "unverified");

const entry = ([name, value]) =>
  h(".entry", { key: name }, h("code.name", name), h(".value", asText(value)));

export function artifacts(page) {
  const shown = pager(page, 20);
  const { verified } = page.query;
  const row = (each) =>
    h(
      "a.row",
      { key: each.id, href: href("artifacts", each.id) },
      h("strong", each.agent),
      h(".state", verifiedBadge(each)),
      h(".doing.named", nameOf(each)),
      meta(words(each.kind), time(each.created_at)),
    );
  return {
    title: "Artifacts",
    follows: /^artifact\./,
    load: () =>
      call("artifact.list", { verified: verified && verified === "yes", limit: shown.limit }),
    draw: (found) => [
      heading("Artifacts"),
      filter("artifacts", "verified", verified, { All: "", Unverified: "no", Verified: "yes" }),
      found.length
        ? h(".card.flush.rows", found.map(row))
        : empty(
            "No artifacts here",
            "Agents keep findings and documents with ",
            h("code", "bantou artifact put"),
            ".",
          ),
      shown.button(found.length === shown.limit),
    ],
  };
}

export function artifact(page) {
  const id = Number(page.args[0]);

  function draw([found]) {
    if (!found)
      return empty(
        `There is no artifact ${id}`,
        h("a", { href: href("artifacts") }, "See those that there are"),
      );
    const { verified, verified_by, verified_at, source, confidence, ...metadata } = found.metadata;
    const isCode = /\.(?!md$|txt$)\w+$/.test(found.path ?? "");
    return [
      heading(
        [nameOf(found), verifiedBadge(found)],
        actions(
          button(verified ? "Unverify" : "Verify", "artifact.verify", { id, verified: !verified }),
        ),
      ),
      facts({
        By: party(found.agent),
        Kind: words(found.kind),
        Added: time(found.created_at),
        Task:
          found.task_id &&
          h("a", { href: href("tasks", found.task_id) }, found.task_id.slice(0, 8)),
        Source: source && asText(source),
        Confidence: confidence != null && asText(confidence),
        "Verified by": verified && verified_by && party(asText(verified_by)),
        Verified: verified && verified_at && time(verified_at),
      }),
      found.content &&
        (isCode ? h("pre", found.content) : h(".card", writtenBy(found.agent, found.content))),
      // Its author chooses these keys, so they stand apart from what the daemon vouches for.
      Object.keys(metadata).length > 0 &&
        section("Its metadata", null, h(".card.flush.rows", Object.entries(metadata).map(entry))),
    ];
  }

  return {
    title: `Artifact ${id}`,
    follows: /^artifact\./,
    load: () => call("artifact.get", { id }),
    draw,
  };
}
