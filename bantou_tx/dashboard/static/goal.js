// Giving the team a goal. That is a message to its lead, who splits it into tasks.

import { ask, field, toast } from "./actions.js";
import { h } from "./dom.js";
import { href } from "./format.js";
import { call } from "./socket.js";

/** Those of `bantou init` and of a mission. In any other team, the first agent leads. */
const LEADS = ["ceo", "lead"];

export const goalButton = () => h("button", { type: "button", onclick: giveGoal }, "Give a goal");

async function giveGoal() {
  const team = await call("agent.list").catch((error) => toast(error.message, "bad"));
  if (!team) return;
  const names = team.agents.map((agent) => agent.name);
  const lead = LEADS.find((name) => names.includes(name)) ?? names[0];
  if (!lead) return toast("There is no team to give a goal to. `bantou init` makes one.", "bad");
  const submit = async ({ to, goal }, idempotencyKey) => {
    await call("agent.send", { to, payload: goal, from: "human", idempotencyKey });
    location.hash = href("agents", to);
  };
  ask(
    "Give a goal",
    "Start",
    submit,
    { draft: "goal" },
    field("What do you want done?", "textarea", { name: "goal", rows: 6, required: true }),
    field(
      "Who leads",
      "select",
      { name: "to" },
      names.map((name) => h("option", { value: name, selected: name === lead }, name)),
    ),
    h("p.muted", "It goes to the lead as a message. The tasks that it makes show on the board."),
  );
}
