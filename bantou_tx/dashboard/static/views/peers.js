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
    follows: /^(peer\.|host\.|clock\.|agent\.placed|message\.(posted|settled))/,
    load: () => Promise.all([call("peer.list", { limit: shown.limit }), call("host.list")]),
    draw: ([{ peers, more }, { hosts }]) => [
      heading("Peers and hosts"),
      section("Hosts", null, h(".cards", hosts.map(hostCard))),
      section("Peers", null, peers.length ? peerList(peers, hosts) : none),
      shown.button(more),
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
      labels.length > 0 && `labels: ${labels.join(", ")}`,
      // The daemons of a fleet share theirs.
      (self || kind === "mesh") && count(peers, "peer"),
      waiting > 0 && `${number(waiting)} waiting`,
      !self && lastSeen && ["seen ", time(lastSeen)],
    ),
  );
}

function peerList(peers, hosts) {
  const isDown = (origin) => hosts.some(({ id, state }) => id === origin && state === "down");
  const row = ({ id, name, origin, hostname, summary, waiting, resident, last_seen: lastSeen }) =>
    h(
      ".row",
      { key: id },
      h("strong", name || id, origin && h("span.muted", `@${origin}`)),
      h(".state", badge(resident ? "resident" : isDown(origin) ? "unavailable" : "online")),
      h(".doing", { title: summary }, summary),
      meta(
        waiting > 0 && `${number(waiting)} waiting`,
        hostname,
        !resident && ["seen ", time(lastSeen)],
      ),
    );
  return h(".card.flush.rows", peers.map(row));
}
