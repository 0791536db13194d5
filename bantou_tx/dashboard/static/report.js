// The last day in one row of figures, each of which opens its list.

import { h } from "./dom.js";
import { compact, dollars, href, number } from "./format.js";
import { section } from "./parts.js";
import { call } from "./socket.js";

const HOUR_MS = 3_600_000;
const SPANS = { "Last 12 hours": 12, "Last 24 hours": 24, "Last 3 days": 72, "Last 7 days": 168 };
/** What waits for the operator is left to the cards. */
const PARTS = { landed: "Landed", done: "Done", failed: "Failed", denied: "Denied", cost: "Cost" };
/** It outlasts a look at one of its items. */
let opened;

export function report(page) {
  let hours = Number(localStorage.reportHours) || 24;

  function choose(event) {
    hours = localStorage.reportHours = Number(event.target.value);
    page.reload();
  }

  function toggle(part) {
    opened = opened === part ? null : part;
    page.redraw();
  }

  const load = (now) => call("report.get", { since: now - hours * HOUR_MS, limit: 20 });

  function draw({ sections, spent }) {
    const found = Object.fromEntries(sections.map((each) => [each.part, each]));
    const cost = spent.usd || !spent.tokens ? dollars(spent.usd) : compact(spent.tokens);
    const figure = ([part, label]) =>
      h(
        "button",
        {
          disabled: !found[part],
          "aria-expanded": String(part === opened),
          onclick: () => toggle(part),
        },
        h("span.muted", part === "cost" && !spent.usd && spent.tokens ? "Tokens" : label),
        h("strong", part === "cost" ? cost : number(found[part]?.count ?? 0)),
      );
    const option = ([label, value]) => h("option", { value, selected: value === hours }, label);
    const span = { onchange: choose, "aria-label": "How far back" };
    return section(
      "Report",
      h("select.span", span, Object.entries(SPANS).map(option)),
      h(".card.flush.report", h(".parts", Object.entries(PARTS).map(figure)), list(found[opened])),
    );
  }

  return { load, draw };
}

function list(part) {
  const more = part?.count - part?.items.length;
  return part && h("ul", part.items.map(item), more > 0 && h("li.muted", `and ${number(more)} more`));
}

function item({ text, turn, task, capsule }) {
  const [place, id] = turn ? ["turns", turn] : task ? ["tasks", task] : ["capsules", capsule];
  return h("li", id ? h("a", { href: href(place, id) }, text) : text);
}
