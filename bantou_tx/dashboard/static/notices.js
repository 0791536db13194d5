// The strip at the foot of the window: the lost connection, and toasts. The page makes room for
// it, so that it covers no control.

import { h, isAtEnd, render, scrollToEnd } from "./dom.js";
import { connection } from "./socket.js";

const MOST_TOASTS = 2;
const strip = document.getElementById("notices");
let toasts = [];

export function toast(text, tone = "plain") {
  const shown = h(".toast", { key: text, class: tone }, text);
  const others = toasts.filter((each) => each.props.key !== text);
  draw([...others, shown].slice(-MOST_TOASTS));
  setTimeout(() => draw(toasts.filter((each) => each !== shown)), tone === "bad" ? 8000 : 2500);
}

function draw(all = toasts) {
  toasts = all;
  const lost = "Connection lost. What you see may be old. Reconnecting…";
  render(
    strip,
    h("div", { id: "toasts", role: "status" }, toasts),
    connection.state === "lost" && h(".offline", { role: "alert" }, lost),
  );
  makeRoom();
}

function makeRoom() {
  const wasAtEnd = isAtEnd() && scrollY > 0;
  document.documentElement.style.setProperty("--notices", `${strip.offsetHeight}px`);
  if (wasAtEnd) scrollToEnd();
}

export function showNotices() {
  connection.addEventListener("change", () => draw());
  addEventListener("resize", makeRoom);
  draw();
}
