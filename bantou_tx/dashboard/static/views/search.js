// Text in tasks, artifacts, messages and turns.

import { h } from "../dom.js";
import { count, href, words } from "../format.js";
import { badge, empty, heading, meta, pager, tabs, time } from "../parts.js";
import { call, Refused } from "../socket.js";

const [FIRST, MOST_PER_CALL] = [20, 200];
const KINDS = { All: "", Tasks: "task", Messages: "message", Turns: "turn", Artifacts: "artifact" };
const SKIPPED =
  "Of a turn, only its closing text and its error are searched: not its tool calls or their output.";

export function search(page) {
  const shown = pager(page, FIRST, Infinity);
  const { kind = "" } = page.query;
  const asked = page.query.q ?? "";
  let query = asked;

  function oninput(event) {
    query = event.target.value;
    history.replaceState(history.state, "", href("search", { q: query, kind }));
    shown.limit = FIRST;
    page.reload();
  }

  async function load() {
    if (!query.trim()) return { hits: null };
    try {
      return await find(query, kind, shown.limit);
    } catch (error) {
      if (error instanceof Refused) return { hits: [], problem: error.message };
      throw error;
    }
  }

  function results({ hits, problem, cursor, foundBy }) {
    if (!hits)
      return empty(
        "Search tasks, messages, turns and artifacts",
        'Every word must be found. Put a phrase in "quotes".',
      );
    if (!hits.length) return empty("Nothing found", problem ?? "Try fewer words.");
    const total = count(hits.length, "hit");
    return [
      h(
        ".card.flush.rows",
        hits.map((each) => hit(each, foundBy)),
      ),
      h("p.muted.tally", cursor ? `These are the newest ${total}. There are more.` : `${total}.`),
      shown.button(cursor),
    ];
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
    tabs(
      Object.keys(KINDS).find((label) => KINDS[label] === kind),
      ...Object.entries(KINDS).map(([label, kind]) => [label, href("search", { q: query, kind })]),
    ),
    ["", "turn"].includes(kind) && meta(SKIPPED),
    results(found),
  ];
  return { title: "Search", load, draw };
}

async function find(query, kind, limit) {
  const hits = [];
  let cursor;
  do {
    const size = Math.min(limit - hits.length, MOST_PER_CALL);
    const found = await call("search", { query, kinds: kind ? [kind] : null, limit: size, cursor });
    hits.push(...found.hits);
    cursor = found.nextCursor;
  } while (cursor && hits.length < limit);
  return { hits, cursor, foundBy: query };
}

function hit({ kind, id, at, agent, sender, label, title, snippet = "" }, query) {
  const wanted = query
    .split(/[\s"]+/)
    .filter(Boolean)
    .map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  const marked = (text) =>
    text
      .split(new RegExp(`(${wanted.join("|") || "$^"})`, "i"))
      .map((part, index) => (index % 2 ? h("mark", part) : part));
  // A task's text begins with its title.
  const rest = title && snippet.startsWith(title) ? snippet.slice(title.length) : snippet;
  return h(
    "a.hit",
    { key: `${kind} ${id}`, href: href(`${kind}s`, id) },
    meta(
      badge(kind),
      h("strong", title ? marked(title) : sender ? `${sender} → ${agent}` : agent),
      title && agent,
      label !== kind && (title ? words(label) : label),
      time(at),
    ),
    rest && h("p", marked(rest)),
  );
}
