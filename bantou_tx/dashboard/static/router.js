// Opens the view that the address names, and keeps it fresh.
//
// A view is a function of a page: `{args, query, redraw, reload, onLeave, …}`. It returns
// `{title, follows, load, draw}`. `load` runs after each change whose kind matches `follows`.
// While `isGrowing()`, a reader at its end stays there, and with `opensAtEnd` starts there.

import { closeDialog } from "./actions.js";
import { h, isAtEnd, render, scrollToEnd } from "./dom.js";
import { keepFresh } from "./news.js";
import { empty } from "./parts.js";
import { currentPlace, savePlaces } from "./places.js";
import { Refused } from "./socket.js";
import { treesOnTheirWay } from "./trees.js";

/** By section, what the id in an address stands for. */
const RECORDS = new Map(
  Object.entries({
    agents: "agent or cap",
    artifacts: "artifact",
    capsules: "capsule",
    messages: "message",
    skills: "skill snapshot",
    tasks: "task",
    turns: "turn",
  }),
);
const BAD_ADDRESS = ["not_found", "invalid", "unknown_agent"];

const main = document.getElementById("view");
let leave = () => {};
let notePlace = () => {};

export function place(hash = location.hash) {
  const [path, search] = hash.replace(/^#\/?/, "").split("?");
  const [section, ...args] = path.split("/").map(decoded);
  return { section, args, query: Object.fromEntries(new URLSearchParams(search)) };
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

const noSuch = (thing) =>
  empty(`There is no such ${thing}`, h("a", { href: "#/" }, "Go to the overview"));

const nowhere = () => ({ title: "Not found", load: async () => ({}), draw: () => noSuch("page") });

function open(views, opened) {
  leave();
  const hash = location.hash;
  const { section, args, query } = place();
  const kept = currentPlace();
  const endings = [];
  let data, refusal, fresh;
  let pagers = 0;
  let isOpen = true;
  let isNew = true;
  let isStale = false;
  let isDrawing = false;

  // What is searched for is typed, so there the daemon's own words help more.
  const isMissing = () => section !== "search" && BAD_ADDRESS.includes(refusal?.reason);

  function describe() {
    if (isMissing()) return noSuch((args[0] && RECORDS.get(section)) || "page");
    return data ? view.draw(data) : empty("This cannot be shown", refusal.message);
  }

  async function redraw() {
    isStale = true;
    if (isDrawing) return;
    isDrawing = true;
    try {
      while (isStale && isOpen && (data || refusal)) {
        isStale = false;
        const content = describe();
        const arrival = treesOnTheirWay();
        if (arrival) await arrival;
        if (isOpen) paint(content);
      }
    } finally {
      isDrawing = false;
    }
  }

  function paint(content) {
    const wasAtEnd = isAtEnd();
    render(main, h(".page", { key: hash, class: view.layout }, content));
    main.removeAttribute("aria-busy");
    if (isNew) main.querySelector("[data-focus]")?.focus();
    if (isNew ? view.opensAtEnd : wasAtEnd && view.isGrowing?.()) scrollToEnd();
    else if (isNew) scrollTo(0, kept.scrollY);
    isNew = false;
  }

  async function load() {
    const wasMissing = isMissing();
    try {
      [data, refusal] = [await view.load(), null];
    } catch (error) {
      if (error instanceof Refused) refusal = error;
      else if (error instanceof TypeError) reportError(error);
    }
    if (isOpen && isMissing() !== wasMissing) opened(wasMissing ? view.title : "Not found");
    redraw();
  }

  const page = {
    args,
    query,
    redraw,
    reload: () => fresh.reload(),
    onLeave: (end) => endings.push(end),
    keptLimit: (limit) => (kept.limits[pagers++] ??= { limit }),
  };
  const view = (Object.hasOwn(views, section) ? views[section] : nowhere)(page);
  main.setAttribute("aria-busy", "true");
  fresh = keepFresh(view.follows, load);
  notePlace = () => {
    // Until its first drawing, the window still shows the view before.
    if (!isNew) kept.scrollY = scrollY;
  };
  leave = () => {
    isOpen = false;
    notePlace();
    [fresh.stop, ...endings].forEach((end) => end());
  };
  opened(view.title);
}

export function route(views, opened) {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => {
    closeDialog();
    open(views, opened);
    if (!document.activeElement.matches("input, textarea")) main.focus({ preventScroll: true });
  });
  addEventListener("pagehide", () => {
    notePlace();
    savePlaces();
  });
  open(views, opened);
}
