// Writing to agents, and kicking caps.

import { ask, field, form, toast } from "./actions.js";
import { h, scrollToEnd } from "./dom.js";
import { capId, href, isCap } from "./format.js";
import { actions } from "./parts.js";
import { place } from "./router.js";
import { call } from "./socket.js";

/** By agent, the number of the last message that this page sent it. */
export const lastSent = new Map();

async function send(to, { text, action }, idempotencyKey) {
  const message = { to, payload: text, from: "human", priority: action, idempotencyKey };
  const { number } = await (isCap(to)
    ? call("cap.kick", { cap: capId(to), prompt: text, idempotencyKey })
    : call("agent.send", message));
  lastSent.set(to, number);
}

/** The end of an agent's live view is where a message to it shows. */
function showSent(to) {
  if (place().args.join("/") === to && place().section === "agents") scrollToEnd();
  else location.hash = href("agents", to);
}

export function composer(name) {
  const prompt = isCap(name) ? `Prompt for ${capId(name)}` : `Message to ${name}`;
  const steer = { name: "action", value: "steer", title: "Interrupt its turn with this message" };
  const submit = async (fields, key) => {
    await send(name, fields, key);
    // Whoever has moved on meanwhile is not called back.
    if (place().args[0] === name) showSent(name);
  };
  return form(
    "composer",
    submit,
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
    const { number } = await call("cap.kick", {
      cap,
      prompt,
      repo: repo.trim() || null,
      branch: branch.trim() || null,
      idempotencyKey,
    });
    lastSent.set(`cap:${cap}`, number);
    showSent(`cap:${cap}`);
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
    showSent(fields.to);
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
