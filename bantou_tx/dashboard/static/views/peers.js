// The messenger's peers, and the other machines that this daemon knows.

import { h } from "../dom.js";
import { count, number } from "../format.js";
import { badge, empty, heading, meta, pager, section, time } from "../parts.js";
import { call } from "../socket.js";

const MOST_NAMED = 12;

export function peers(page) {
  const shown = pager(page, 12);
  const none = empty("No peers", "A messenger client shows here once it registers with the broker.");
  return {
    title: "Peers and hosts",
    follows: /^(peer|host|clock)\./,
    load: () => Promise.all([call("peer.list"), call("host.list")]),
    draw: ([{ peers }, { hosts }]) => [
      heading("Peers and hosts"),
      section("Hosts", null, h(".cards", hosts.map(hostCard))),
      section("Peers", null, peers.length ? h(".cards", peers.slice(0, shown.limit).map(peerCard)) : none),
      shown.button(peers.length > shown.limit),
    ],
  };
}

function hostCard({ id, kind, url, self, state, lastSeen, peers, waiting, agents, problem }) {
  const unnamed = agents.length - MOST_NAMED;
  return h(
    "article.card.record",
    { key: `${kind} ${id}` },
    h("header", h("h3", id), badge(state)),
    problem && h(".callout.bad", problem),
    h(".chips", agents.slice(0, MOST_NAMED).map((name) => h("code", name)), unnamed > 0 && h("span.muted", `and ${unnamed} more`)),
    meta(
      self ? "this daemon" : kind,
      url,
      count(peers, "peer"),
      waiting > 0 && `${number(waiting)} waiting`,
      !self && lastSeen && ["seen ", time(lastSeen)],
    ),
  );
}

function peerCard({ id, name, hostname, summary, cwd, waiting, resident, protocols = [], last_seen: lastSeen }) {
  return h(
    "article.card.record",
    { key: id },
    h("header", h("h3", name || id), resident ? badge("resident") : badge("online")),
    summary && h("p", summary),
    h(".chips", !resident && cwd && h("code", cwd), protocols.map((each) => h("code", `${each.name} ${each.version}`))),
    meta(hostname, waiting > 0 && `${number(waiting)} waiting`, !resident && ["seen ", time(lastSeen)]),
  );
}
