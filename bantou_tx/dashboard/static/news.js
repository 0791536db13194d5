// Tells whoever shows some records that they have changed, and paces their reloading.

import { connection, subscribe } from "./socket.js";

const PACE_MS = 250;
const reloaders = new Set();

/** Runs `load` now, and again after each change whose kind matches. One runs at a time. */
export function keepFresh(follows, load) {
  let isStale = false;
  let isBusy = false;

  async function reload() {
    isStale = true;
    if (isBusy) return;
    isBusy = true;
    while (isStale && reloaders.has(reloader) && connection.state === "live") {
      isStale = false;
      const began = performance.now();
      await load();
      // A page that nobody sees, or a daemon that is slow, is asked less often.
      const rest = Math.max(PACE_MS * (document.hidden ? 20 : 1), 2 * (performance.now() - began));
      await new Promise((resolve) => (reloader.wake = resolve) && setTimeout(resolve, rest));
    }
    isBusy = false;
  }

  const reloader = { follows, reload, wake: () => {} };
  reloaders.add(reloader);
  reload();
  return { reload: () => hurry(reloader), stop: () => reloaders.delete(reloader) };
}

function hurry(reloader) {
  reloader.reload();
  reloader.wake();
}

export function reloadAll() {
  reloaders.forEach(hurry);
}

function announce(kinds) {
  for (const { follows, reload } of reloaders) {
    if (kinds.some((kind) => follows?.test(kind))) reload();
  }
}

function followJournal() {
  const hear = (page) =>
    page.missed ? reloadAll() : announce(page.changes.map((change) => change.kind));
  // A restore leaves our cursor past the journal's end.
  // The tail covers a change that falls between a view's first load and this subscription.
  subscribe(
    "journal",
    { tail: 10 },
    hear,
    (error) => error.reason === "conflict" && followJournal(),
  );
}

export function followNews() {
  followJournal();
  let cursor;
  subscribe("tools", {}, (page) => {
    if (cursor !== undefined) announce(["tool.changed"]);
    cursor = page.cursor;
  });
  connection.addEventListener("change", () => connection.state === "live" && reloadAll());
  document.addEventListener("visibilitychange", () => document.hidden || reloadAll());
  // Holds run out, and days end, with no change to tell of it.
  setInterval(() => document.hidden || announce(["clock.ticked"]), 30_000);
}
