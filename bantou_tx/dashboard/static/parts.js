// The small pieces that every view is made of.

import { h } from "./dom.js";
import { capital, fullTime, href, moment, when, words } from "./format.js";

const TONES = {
  good: "completed done merged validated verified allowed online up landed",
  busy: "running preparing in_progress active open leased assigned submitted approved landing proposed",
  warn: "paused blocked held review in_review usage_limit overloaded over_budget cut_off session_lost spoiled faltered reset needs_you",
  bad: "error failed dead stopped crashed exited refused cannot_start timed_out logged_out account_refused unexplained unavailable rejected denied down",
};
const toneByStatus = new Map(
  Object.entries(TONES).flatMap(([tone, statuses]) =>
    statuses.split(" ").map((status) => [status, tone]),
  ),
);

/** A status that the page does not know is shown plainly. */
export const toneOf = (status) => toneByStatus.get(status) ?? "plain";

export const badge = (status, tone = toneOf(status)) =>
  h("span.badge", { class: tone }, capital(words(status)));

export const agentLink = (name) => h("a.name", { href: href("agents", name) }, name);

export const time = (at) => when(at) && h("time", { title: fullTime(moment(at)) }, when(at));

export const heading = (title, ...more) => h("header.heading", h("h1", title), more);

export const actions = (...buttons) => h(".actions", buttons);

export function section(title, more, ...content) {
  return h("section", { key: title }, h("header", h("h2", title), more), content);
}

export const empty = (title, ...advice) => h(".empty", h("h3", title), h("p", advice));

/** Short facts in a line. */
export const meta = (...items) =>
  h(
    ".meta",
    items.filter(Boolean).map((item) => h("span", item)),
  );

/** Labels and values. Those with no value are left out. */
export function facts(pairs) {
  const given = Object.entries(pairs).filter(
    ([, value]) => value != null && value !== "" && value !== false && value.length !== 0,
  );
  return h(
    "dl.facts",
    given.map(([label, value]) => h("div", { key: label }, h("dt", label), h("dd", value))),
  );
}

/** Each tab is [label, address]. */
export function tabs(current, ...all) {
  const tab = ([label, target]) =>
    h("a", { href: target, "aria-current": label === current && "page" }, label);
  return h("nav.tabs", all.filter(Boolean).map(tab));
}

/** Tabs that set one parameter of the address. `choices` maps labels to values. */
export function filter(section, name, chosen, choices) {
  const pairs = Object.entries(choices);
  const current = pairs.find(([, value]) => String(value) === String(chosen ?? ""))?.[0];
  return tabs(current, ...pairs.map(([label, value]) => [label, href(section, { [name]: value })]));
}

/** How many records a view asks for, and the button that asks for more. Back brings as many. */
export function pager(page, step, most = 10_000) {
  const kept = page.keptLimit(step);
  const self = {
    limit: kept.limit,
    button(hasMore) {
      const onclick = () => {
        kept.limit = self.limit = Math.min(self.limit * 2, most);
        page.reload();
      };
      return Boolean(hasMore) && self.limit < most && h("button.more", { onclick }, "Show more");
    },
  };
  return self;
}

/** `columns` maps each heading to a function of a record. A heading that ends in # is numeric. */
export function table(records, columns) {
  const cell = (tag, name, content) => h(tag, { class: name.endsWith("#") && "number" }, content);
  const names = Object.keys(columns);
  const row = (record) =>
    h(
      "tr",
      names.map((name) => cell("td", name, columns[name](record))),
    );
  const head = h(
    "tr",
    names.map((name) => cell("th", name, name.replace("#", ""))),
  );
  return h(
    ".card.flush.scrolls",
    h("table.records", h("thead", head), h("tbody", records.map(row))),
  );
}
