// One turn's events as they come. Only the newest are kept and drawn, however long it runs.

import { h } from "./dom.js";
import { count, href } from "./format.js";
import { markdown } from "./markdown.js";
import { call, subscribe } from "./socket.js";
import { spelledOut, subject, toolName } from "./tools.js";

const AT_FIRST = 30;
const AT_FIRST_IF_CUT = 10;
const EARLIER = 200;
const MOST_KEPT = 3000;
const LONGEST_RESULT = 50_000;

export class Transcript {
  items = [];
  hasEnded = false;
  #calls = new Map();
  #serial = 0;
  #firstShown = null;
  #isCut = false;
  #unread = null;
  #isStopped = false;
  #unsubscribe = () => {};

  /**
   * `fromStart` reads a page at a time, at the operator's pace. `earlier.limit` counts the steps
   * that were asked for besides the last ones.
   */
  constructor(id, redraw, { fromStart = false, earlier = { limit: 0 } } = {}) {
    this.earlier = earlier;
    this.id = id;
    this.redraw = redraw;
    this.fromStart = fromStart;
    this.ready = new Promise((resolve) => {
      this.heard = resolve;
      if (fromStart) this.#readOn(0);
      else this.#follow({ tail: true });
    });
  }

  stop() {
    this.#isStopped = true;
    this.#unsubscribe();
  }

  #follow(params) {
    // A late subscription would take the place of the next view's to the same turn.
    if (this.#isStopped) return;
    this.#unsubscribe = subscribe(
      "turn",
      { id: this.id, ...params },
      (page) => this.#hear(page),
      (error) => this.#fail(error),
    );
  }

  async #readOn(cursor) {
    this.#unread = null;
    try {
      const page = await call("turn.events", { id: this.id, cursor });
      if (page.more) this.#unread = page.cursor;
      else if (!page.ended) this.#follow({ cursor: page.cursor });
      this.#hear(page);
    } catch (error) {
      this.#unread = cursor;
      this.#fail(error);
    }
  }

  #fail(error) {
    // The daemon is stopping, and the subscription goes on once it is back.
    if (error.reason !== "store_unavailable")
      this.#hear({ events: [{ type: "notice", text: error.message }] });
  }

  #hear(page) {
    this.#isCut ||= Boolean(page.skipped);
    this.hasEnded = Boolean(page.ended);
    page.events.forEach((event) => this.#add(event));
    for (const old of this.items.splice(0, Math.max(this.items.length - MOST_KEPT, 0))) {
      this.#calls.delete(old.event.id);
      this.#isCut = true;
    }
    const atFirst = this.#isCut ? AT_FIRST_IF_CUT : AT_FIRST;
    // Once drawn, an item stays, so that nothing moves under a reader.
    this.#firstShown ??= this.fromStart ? 0 : this.#serial - atFirst - this.earlier.limit;
    this.heard();
    this.redraw();
  }

  #add(event) {
    const called = event.type === "tool_result" && this.#calls.get(event.id);
    if (called) return Object.assign(called, { result: event, drawn: null });
    if (!["text", "tool_call", "notice"].includes(event.type)) return;
    this.items.push({ key: this.#serial++, event });
    if (event.type === "tool_call") this.#calls.set(event.id, this.items.at(-1));
  }

  draw() {
    const shown = this.items.filter((item) => item.key >= this.#firstShown);
    const hidden = this.items.length - shown.length;
    const showEarlier = () => {
      this.#firstShown -= EARLIER;
      this.earlier.limit += EARLIER;
      this.redraw();
    };
    return h(
      ".transcript",
      { key: this.id, class: !this.hasEnded && "running" },
      hidden > 0 &&
        h(
          "button.more",
          { key: "earlier", onclick: showEarlier },
          `Show earlier (${count(hidden, "step")})`,
        ),
      !hidden &&
        this.#isCut &&
        h(
          "a.button.more",
          { href: href("turns", this.id, { from: "start" }) },
          "Read from the start",
        ),
      shown.map((item) => (item.drawn ??= this.#drawn(item))),
      this.#unread !== null &&
        h("button.more", { key: "later", onclick: () => this.#readOn(this.#unread) }, "Read on"),
    );
  }

  #drawn(item) {
    const { key, event } = item;
    if (event.type === "text") return h(".said", { key }, markdown(event.text));
    if (event.type === "notice") return h(".callout.warn", { key }, event.text);
    const ontoggle = ({ target }) => {
      if (!target.open || item.isOpen) return;
      Object.assign(item, { isOpen: true, drawn: null });
      this.redraw();
    };
    return toolCall(item, ontoggle);
  }
}

function toolCall({ key, event, result, isOpen }, ontoggle) {
  const state = !result ? "waiting" : result.isError ? "failed" : "done";
  const output = result?.text.slice(0, LONGEST_RESULT);
  const leftOut = result && result.text.length - output.length;
  return h(
    "details.tool",
    { key, class: state, ontoggle },
    h(
      "summary",
      h("span.mark", { role: "img", "aria-label": state }),
      h("b", toolName(event.tool)),
      h("code", subject(event.input)),
      state === "failed" && h("span.reason", output.trim().slice(0, 300) || "failed"),
    ),
    isOpen && spelledOut(event.input),
    isOpen &&
      output &&
      h("pre.output", output, leftOut > 0 && `\n… and ${count(leftOut, "more character")}`),
  );
}
