// Has the daemon read Markdown. All that one drawing needs goes in one call, and a tree is
// remembered for as long as something shows it.

import { call, connection, Refused } from "./socket.js";

// The daemon's limits for one call.
const MOST_TEXTS = 500;
const MOST_CHARACTERS = 100_000;
const PATIENCE_MS = 1500;

const readings = new Map();
const forgotten = new FinalizationRegistry(
  (text) => readings.get(text)?.deref() || readings.delete(text),
);
const unread = new Set();
let asking = null;
let isOverdue = false;

/** Fires "arrive" when some trees have. */
export const trees = new EventTarget();

/** Gives `{text, tree}`. The tree is undefined until it arrives, and null if there is none. */
export function readingOf(text) {
  let reading = readings.get(text)?.deref();
  if (reading) return reading;
  reading = { text, tree: text.length > MOST_CHARACTERS ? null : undefined };
  readings.set(text, new WeakRef(reading));
  forgotten.register(reading, text);
  if (reading.tree === undefined) unread.add(reading);
  ask();
  return reading;
}

/** Null, or a promise to wait for before drawing, so that no text changes shape under its reader. */
export const treesOnTheirWay = () => (isOverdue ? null : asking);

function ask() {
  if (asking || !unread.size || connection.state !== "live") return;
  asking = new Promise((resolve) => {
    const timer = setTimeout(() => resolve((isOverdue = true)), PATIENCE_MS);
    queueMicrotask(async () => {
      let isConnected = true;
      while (unread.size && isConnected) isConnected = await fetchSome();
      clearTimeout(timer);
      [asking, isOverdue] = [null, false];
      resolve();
    });
  });
}

/** False if the connection has gone. They are asked for again once it is back. */
async function fetchSome() {
  let room = MOST_CHARACTERS;
  const some = [...unread].slice(0, MOST_TEXTS).filter(({ text }) => (room -= text.length) >= 0);
  let found = [];
  try {
    const texts = some.map(({ text }) => text.toWellFormed());
    found = (await call("dashboard.markdown", { texts })).trees;
  } catch (error) {
    if (!(error instanceof Refused)) return false;
  }
  some.forEach((reading, index) => {
    reading.tree = found[index] ?? null;
    unread.delete(reading);
  });
  trees.dispatchEvent(new Event("arrive"));
  return true;
}

connection.addEventListener("change", ask);
