// The hypotheses, each beneath the one that it grew from, the newest first.

import { h } from "../dom.js";
import { href } from "../format.js";
import { party } from "../mail.js";
import { writtenBy } from "../markdown.js";
import { badge, empty, heading, meta, pager } from "../parts.js";
import { call } from "../socket.js";

export function hypotheses(page) {
  const shown = pager(page, 25);
  const treeRoot = page.args[0] && Number(page.args[0]);

  function draw(found) {
    const ids = new Set(found.map((each) => each.id));
    const children = Map.groupBy(
      found.toSorted((a, b) => b.id - a.id),
      (each) => (ids.has(each.parent_id) ? each.parent_id : null),
    );
    const branch = (parent) =>
      children.has(parent) &&
      h(
        "ul.tree",
        children
          .get(parent)
          .map((each) => h("li", { key: each.id }, card(each, parent), branch(each.id))),
      );
    return [
      heading("Hypotheses", treeRoot && h("a", { href: href("hypotheses") }, "Show all")),
      branch(null) ||
        empty(
          "No hypotheses yet",
          "Agents record what they mean to test with ",
          h("code", "bantou hypothesis create"),
          ".",
        ),
      shown.button(found.length === shown.limit),
    ];
  }

  return {
    title: "Hypotheses",
    follows: /^hypothesis\./,
    load: () => call("hypothesis.list", { treeRoot, limit: shown.limit }),
    draw,
  };
}

function card(each, shownParent) {
  return h(
    "article.card.record",
    h(
      "header",
      h("h3", h("a", { href: href("hypotheses", each.id) }, each.title)),
      badge(each.status),
    ),
    each.rationale && h(".muted", writtenBy(each.agent, each.rationale)),
    each.outcome && writtenBy(each.agent, each.outcome),
    meta(
      party(each.agent),
      each.expected_value && `Worth: ${each.expected_value}`,
      each.estimated_cost && `Costs: ${each.estimated_cost}`,
      each.parent_id &&
        !shownParent &&
        h("a.name", { href: href("hypotheses", each.parent_id) }, "Its parent"),
      ...each.evidence_artifact_ids.map((id) =>
        h("a.name", { href: href("artifacts", id) }, `Evidence ${id}`),
      ),
    ),
  );
}
