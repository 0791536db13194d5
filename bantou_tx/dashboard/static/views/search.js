// Text in artifacts, messages and turns.

import { h } from "../dom.js";
import { href } from "../format.js";
import { badge, empty, heading, meta, pager, time } from "../parts.js";
import { call, Refused } from "../socket.js";

export function search(page) {
  const shown = pager(page, 20, 200);
  const asked = page.query.q ?? "";
  let query = asked;

  function oninput(event) {
    query = event.target.value;
    history.replaceState(null, "", href("search", { q: query }));
    page.reload();
  }

  async function load() {
    if (!query.trim()) return { hits: null };
    try {
      return await call("search", { query, limit: shown.limit });
    } catch (error) {
      if (error instanceof Refused) return { hits: [], problem: error.message };
      throw error;
    }
  }

  function results({ hits, problem }) {
    if (!hits)
      return empty(
        "Search messages, turns and artifacts",
        'Every word must be found. Put a phrase in "quotes".',
      );
    if (!hits.length) return empty("Nothing found", problem ?? "Try fewer words.");
    return h(
      ".card.flush.rows",
      hits.map((each) => hit(each, query)),
    );
  }

  const box = {
    type: "search",
    value: asked,
    maxlength: 256,
    placeholder: "Search…",
    "aria-label": "Search",
    oninput,
    "data-focus": !asked,
  };
  const draw = (found) => [
    heading("Search"),
    h("input.large", box),
    results(found),
    shown.button(found.nextCursor),
  ];
  return { title: "Search", load, draw };
}

function hit({ kind, id, at, agent, sender, label, snippet = "" }, query) {
  const wanted = query
    .split(/[\s"]+/)
    .filter(Boolean)
    .map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  const parts = snippet.split(new RegExp(`(${wanted.join("|") || "$^"})`, "i"));
  return h(
    "a.hit",
    { key: `${kind} ${id}`, href: href(`${kind}s`, id) },
    meta(
      badge(kind),
      h("strong", sender ? `${sender} → ${agent}` : agent),
      label !== kind && label,
      time(at),
    ),
    h(
      "p",
      parts.map((part, index) => (index % 2 ? h("mark", part) : part)),
    ),
  );
}
