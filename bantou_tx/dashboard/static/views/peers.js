// The messenger's peers, and the other machines that this daemon knows.

import { h } from "../dom.js";
import { count, number } from "../format.js";
import { badge, empty, heading, meta, pager, section, time } from "../parts.js";
import { call } from "../socket.js";

const MOST_NAMED = 12;

export function peers(page) {
  const shown = pager(page, 20);
  const none = empty(
    "No peers",
    "A messenger client shows here once it registers with the broker.",
  );
  return {
    title: "Peers and hosts",
    follows: /^(peer|host|clock)\./,
    load: () => Promise.all([call("peer.list"), call("host.list")]),
    draw: ([{ peers }, { hosts }]) => [
      heading("Peers and hosts"),
      section("Hosts", null, h(".cards", hosts.map(hostCard))),
      section("Peers", null, peers.length ? peerList(peers, shown.limit) : none),
      shown.button(peers.length > shown.limit),
    ],
  };
}

function hostCard({
  id,
  kind,
  url,
  self,
  state,
  lastSeen,
  peers,
  waiting,
  agents,
  problem,
  labels = [],
}) {
  const unnamed = agents.length - MOST_NAMED;
  return h(
    "article.card.record",
    { key: `${kind} ${id}` },
    h("header", h("h3", id), badge(state)),
    problem && h(".callout.bad", problem),
    h(
      ".chips",
      agents.slice(0, MOST_NAMED).map((name) => h("code", name)),
      unnamed > 0 && h("span.muted", `and ${unnamed} more`),
    ),
    meta(
      self ? "this daemon" : kind,
      url,
      labels.join(", "),
      count(peers, "peer"),
      waiting > 0 && `${number(waiting)} waiting`,
      !self && lastSeen && ["seen ", time(lastSeen)],
    ),
  );
}

/** The daemon's own come last. */
function peerList(peers, limit) {
  const row = ({ id, name, hostname, summary, waiting, resident, last_seen: lastSeen }) =>
    h(
      ".row",
      { key: id },
      h("strong", name || id),
      h(".state", badge(resident ? "resident" : "online")),
      h(".doing", { title: summary }, summary),
      meta(
        waiting > 0 && `${number(waiting)} waiting`,
        hostname,
        !resident && ["seen ", time(lastSeen)],
      ),
    );
  return h(
    ".card.flush.rows",
    peers
      .toSorted((a, b) => a.resident - b.resident)
      .slice(0, limit)
      .map(row),
  );
}
