// Opens the view that the address names, and keeps it fresh.
//
// A view is a function of a page: `{args, query, redraw, reload, onLeave}`. It returns
// `{title, follows, load, draw}`. `load` runs after each change whose kind matches `follows`.

import { closeDialog } from "./actions.js";
import { h, render } from "./dom.js";
import { keepFresh } from "./news.js";
import { empty } from "./parts.js";
import { Refused } from "./socket.js";

const main = document.getElementById("view");
const scrolled = new Map();
let leave = () => {};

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

function nowhere() {
  const draw = () => empty("There is no such page", h("a", { href: "#/" }, "Go to the overview"));
  return { title: "Not found", load: async () => ({}), draw };
}

function open(views, opened) {
  leave();
  const hash = location.hash;
  const { section, args, query } = place();
  const endings = [];
  let data, refusal, fresh;
  let isOpen = true;
  let isNew = true;

  function redraw() {
    if (!isOpen || !(data || refusal)) return;
    const page = document.documentElement;
    const wasAtEnd = page.scrollHeight - page.scrollTop - page.clientHeight < 8;
    const content = data ? view.draw(data) : empty("This cannot be shown", refusal.message);
    render(main, h(".page", { key: hash, class: view.layout }, content));
    main.removeAttribute("aria-busy");
    if (isNew) main.querySelector("[data-focus]")?.focus();
    if (isNew) scrollTo(0, scrolled.get(hash) ?? 0);
    else if (wasAtEnd && view.isGrowing?.()) scrollTo(0, page.scrollHeight);
    isNew = false;
  }

  const page = {
    args,
    query,
    redraw,
    reload: () => fresh.reload(),
    onLeave: (end) => endings.push(end),
  };
  const view = (Object.hasOwn(views, section) ? views[section] : nowhere)(page);
  main.setAttribute("aria-busy", "true");
  fresh = keepFresh(view.follows, async () => {
    try {
      data = await view.load();
    } catch (error) {
      if (error instanceof Refused) refusal = error;
      else if (error instanceof TypeError) reportError(error);
    }
    redraw();
  });
  leave = () => {
    isOpen = false;
    // Only a long list is worth coming back into.
    scrolled.set(hash, view.isGrowing ? 0 : scrollY);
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
  open(views, opened);
}
