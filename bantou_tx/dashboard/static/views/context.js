// The values that every agent can read.

import { ask, field } from "../actions.js";
import { h } from "../dom.js";
import { gist, href } from "../format.js";
import { party } from "../mail.js";
import { actions, empty, heading, meta, pager, time } from "../parts.js";
import { call } from "../socket.js";

export function context(page) {
  const shown = pager(page, 25);
  const [chosen] = page.args;

  // The key that the address names comes first, wherever it is in the list.
  async function load() {
    const [{ entries, nextCursor }, first] = await Promise.all([
      call("context.list", { limit: shown.limit }),
      chosen && call("context.get", { key: chosen }),
    ]);
    const others = entries.filter(({ key }) => key !== chosen);
    return { entries: first ? [first, ...others] : others, nextCursor };
  }

  return {
    title: "Context",
    follows: /^context\./,
    load,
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
  const seen = new Map([[key, version]]);

  async function submit(fields, idempotencyKey) {
    const expectedVersion = seen.get(fields.key) ?? 0;
    try {
      await call("context.set", { ...fields, agent: "human", expectedVersion, idempotencyKey });
    } catch (error) {
      const now = error.reason === "conflict" && (await call("context.get", { key: fields.key }));
      if (!now) throw error;
      seen.set(now.key, now.version);
      const told = `${now.updatedBy} has set it to “${gist(now.value, 1000)}”.`;
      throw new Error(`${told} Save again to replace that.`);
    }
    if (!key) location.hash = href("context", fields.key);
  }

  ask(
    key ? "Edit the value" : "Set a value",
    "Save",
    submit,
    { draft: `context ${key}` },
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
