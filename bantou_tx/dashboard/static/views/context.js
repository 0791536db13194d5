// The values that every agent can read.

import { ask, field } from "../actions.js";
import { h } from "../dom.js";
import { party } from "../mail.js";
import { actions, empty, heading, meta, pager, time } from "../parts.js";
import { call } from "../socket.js";

export function context(page) {
  const shown = pager(page, 25);
  return {
    title: "Context",
    follows: /^context\./,
    load: () => call("context.list", { limit: shown.limit }),
    draw: ({ entries, nextCursor }) => [
      heading(
        "Context",
        actions(
          h(
            "button.primary",
            { onclick: () => edit({ key: "", value: "", version: 0 }) },
            "Set a value",
          ),
        ),
      ),
      entries.length
        ? h(".card.flush.rows", entries.map(row))
        : empty("Nothing is shared yet", "Set a value, and every agent can read it."),
      shown.button(nextCursor),
    ],
  };
}

function row(entry) {
  return h(
    ".entry",
    { key: entry.key },
    h("div", h("code.name", entry.key), meta(party(entry.updatedBy), time(entry.updatedAt))),
    h(".value", entry.value),
    h("button", { onclick: () => edit(entry) }, "Edit"),
  );
}

function edit({ key, value, version }) {
  ask(
    key ? "Edit the value" : "Set a value",
    "Save",
    (fields) => call("context.set", { ...fields, agent: "human", expectedVersion: version }),
    field("Key", "input", {
      name: "key",
      value: key,
      required: true,
      readonly: Boolean(key),
      autocapitalize: "none",
    }),
    field("Value", "textarea", { name: "value", rows: 6, required: true }, value),
  );
}
