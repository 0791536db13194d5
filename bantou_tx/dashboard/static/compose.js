// Writing to agents, and kicking caps.

import { ask, field, form, toast } from "./actions.js";
import { h } from "./dom.js";
import { capId, href, isCap } from "./format.js";
import { actions } from "./parts.js";
import { call } from "./socket.js";

function send(to, { text, action }, idempotencyKey) {
  if (isCap(to)) return call("cap.kick", { cap: capId(to), prompt: text, idempotencyKey });
  return call("agent.send", { to, payload: text, from: "human", priority: action, idempotencyKey });
}

export function composer(name) {
  const prompt = isCap(name) ? `Prompt for ${capId(name)}` : `Message to ${name}`;
  const steer = { name: "action", value: "steer", title: "Interrupt its turn with this message" };
  return form(
    "composer",
    (fields, key) => send(name, fields, key),
    { draft: `to ${name}` },
    h("textarea", {
      name: "text",
      required: true,
      rows: 2,
      placeholder: `${prompt}…`,
      "aria-label": prompt,
    }),
    actions(
      !isCap(name) && h("button", steer, "Steer"),
      h("button.primary", isCap(name) ? "Kick" : "Send"),
    ),
  );
}

export function kickCap() {
  const submit = async ({ cap, prompt, repo, branch }, idempotencyKey) => {
    await call("cap.kick", {
      cap,
      prompt,
      repo: repo || null,
      branch: branch || null,
      idempotencyKey,
    });
    location.hash = href("agents", `cap:${cap}`);
  };
  const name = {
    name: "cap",
    required: true,
    pattern: "[\\w\\-]+",
    title: "Letters, digits, _ and -",
  };
  ask(
    "Kick a cap",
    "Kick",
    submit,
    { draft: "kick" },
    field("Name", "input", {
      ...name,
      placeholder: "A new name makes a new cap",
      autocapitalize: "none",
    }),
    field("Prompt", "textarea", { name: "prompt", required: true, rows: 4 }),
    h(
      ".pair",
      field("Repository (optional)", "input", { name: "repo" }),
      field("Branch (optional)", "input", { name: "branch" }),
    ),
  );
}

export async function writeMessage() {
  const team = await call("agent.list").catch((error) => toast(error.message, "bad"));
  if (!team) return;
  if (!team.agents.length) return kickCap();
  const submit = async (fields, key) => {
    await send(fields.to, fields, key);
    location.hash = href("agents", fields.to);
  };
  ask(
    "New message",
    "Send",
    submit,
    { draft: "new message" },
    field(
      "To",
      "select",
      { name: "to" },
      team.agents.map(({ name }) => h("option", { value: name }, name)),
    ),
    field("Message", "textarea", { name: "text", required: true, rows: 5 }),
    h(
      "label.check",
      h("input", { type: "checkbox", name: "action", value: "steer" }),
      "Steer: interrupt its turn",
    ),
  );
}
