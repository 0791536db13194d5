// What surrounds every view: the navigation, the connection's state, the theme and the keys.

import { show, toast } from "./actions.js";
import { writeMessage } from "./compose.js";
import { h, render } from "./dom.js";
import { forgetDrafts } from "./drafts.js";
import { href } from "./format.js";
import { keepFresh } from "./news.js";
import { place } from "./router.js";
import { call, connection, leaveIf } from "./socket.js";

/** Each is a label, its section, the key that follows `g`, and the sections that belong to it. */
const GROUPS = {
  "": [
    ["Overview", "", "o", "messages"],
    ["Agents", "agents", "a", "turns", "skills"],
    ["Tasks", "tasks", "t", "graph"],
    ["Search", "search", "s"],
  ],
  Board: [
    ["Initiatives", "initiatives", "i"],
    ["Capsules", "capsules", "c"],
    ["Artifacts", "artifacts", "r"],
    ["Hypotheses", "hypotheses", "h"],
    ["Context", "context", "x"],
  ],
  Daemon: [
    ["Timeline", "timeline", "l"],
    ["Cost", "cost", "m"],
    ["Peers and hosts", "peers", "p"],
  ],
};
const PLACES = Object.values(GROUPS).flat();
const SIGN_OUT_MS = 10_000;
const THEMES = ["system", "light", "dark"];
const STATES = { connecting: "Connecting", live: "Live", lost: "Offline" };
const state = {
  title: "",
  needs: 0,
  isMenuOpen: false,
  isSignedIn: false,
  theme: localStorage.theme ?? "system",
};

function update(changes) {
  Object.assign(state, changes);
  document.title = `${state.needs ? `(${state.needs}) ` : ""}${state.title} · bantou`;
  document.documentElement.dataset.theme = state.theme;
  document.body.dataset.connection = connection.state;
  render(document.getElementById("shell"), sidebar(), tabBar());
}

function link([label, section, , ...others]) {
  const isHere = [section, ...others].includes(place().section);
  const needs = !section && state.needs > 0 && h("span.count", state.needs);
  const onclick = () => update({ isMenuOpen: false });
  return h("a", { href: href(section), "aria-current": isHere && "page", onclick }, label, needs);
}

function sidebar() {
  const nextTheme = () =>
    update({ theme: (localStorage.theme = THEMES[(THEMES.indexOf(state.theme) + 1) % 3]) });
  return h(
    "nav.sidebar",
    { class: state.isMenuOpen && "open", "aria-label": "Sections" },
    h(
      "button.skip",
      { onclick: () => document.getElementById("view").focus() },
      "Skip to the content",
    ),
    h(
      ".brand",
      h("img", { src: "/static/icon.svg", alt: "" }),
      "bantou",
      h("span.connection", { class: connection.state }, STATES[connection.state]),
    ),
    Object.entries(GROUPS).map(([title, places]) =>
      h(".group", title && h("h2", title), places.map(link)),
    ),
    h(
      "footer",
      h("button.quiet", { onclick: nextTheme }, `Theme: ${state.theme}`),
      h("button.quiet.keys", { onclick: showKeys }, "Keys"),
      state.isSignedIn && h("button.quiet", { onclick: signOut }, "Sign out"),
    ),
  );
}

function tabBar() {
  const menu = {
    "aria-expanded": String(state.isMenuOpen),
    onclick: () => update({ isMenuOpen: !state.isMenuOpen }),
  };
  return h(
    "nav.tabbar",
    { "aria-label": "Main sections" },
    GROUPS[""].map(link),
    h("button", menu, "More"),
  );
}

const signOut = () => leaveIf(endSession, "/login");

async function endSession() {
  const patience = AbortSignal.timeout(SIGN_OUT_MS);
  const response = await fetch("/logout", { method: "POST", signal: patience }).catch(() => null);
  if (!response?.ok) {
    const cause = response ? `answered ${response.status}` : "does not answer";
    toast(`You are still signed in: the daemon ${cause}. Try again.`, "bad");
    return false;
  }
  forgetDrafts();
  return true;
}

function showKeys() {
  const keys = [
    ["n", "Write a message"],
    ["/", "Search"],
    ["Esc", "Leave a field"],
    ["Ctrl Enter", "Send what you have written"],
    ...PLACES.map(([label, , key]) => [`g ${key}`, label]),
  ];
  show(
    "Keys",
    h(
      "dl.keys",
      keys.map(([key, label]) => [
        h(
          "dt",
          key.split(" ").map((each) => h("kbd", each)),
        ),
        h("dd", label),
      ]),
    ),
  );
}

function findOr(selector, otherwise) {
  const field = document.querySelector(selector);
  if (field) field.focus();
  else otherwise();
}

const KEYS = {
  "/": () => findOr("input.large", () => (location.hash = href("search"))),
  n: () => findOr(".composer textarea", writeMessage),
  "?": showKeys,
  Escape: () => update({ isMenuOpen: false }),
};

function listenForKeys() {
  let previous;
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog")) return;
    if (event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const target = previous === "g" && PLACES.find(([, , key]) => key === event.key);
    previous = event.key;
    if (target) location.hash = href(target[1]);
    else if (KEYS[event.key]) KEYS[event.key]();
    else return;
    event.preventDefault();
  });
}

async function countNeeds() {
  const found = await call("overview.get", { limit: 1 }).catch(() => null);
  if (found) update({ needs: found.needs });
}

/** Returns what to call with each view's title. */
export function buildShell() {
  connection.addEventListener("change", () => update());
  keepFresh(/^(approval|message|hold|alert|trouble|store|agent|task|capsule|clock)\./, countNeeds);
  listenForKeys();
  fetch("/login", { method: "POST" })
    .then(async (response) => update({ isSignedIn: (await response.json()).signedIn }))
    .catch(() => {});
  return (title) => update({ title, isMenuOpen: false });
}
