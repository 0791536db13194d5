// Tasks as a board.

import { ask, field } from "../actions.js";
import { h } from "../dom.js";
import { href, number } from "../format.js";
import { actions, badge, empty, heading, meta, pager, tabs } from "../parts.js";
import { call } from "../socket.js";

/** Statuses that share a lane with another. */
const LANES = { assigned: "in_progress", failed: "blocked" };

export function tasks(page) {
  const shown = pager(page, 6, 1000);
  const { assignee, initiativeId } = page.query;

  function draw({ columns }) {
    const filled = columns.filter((column) => column.tasks.length);
    const lanes = [...Map.groupBy(filled, ({ status }) => LANES[status] ?? status)];
    const clear = h("a", { href: href("tasks") }, "Show all");
    return [
      taskHeading("Board"),
      (assignee || initiativeId) &&
        meta(assignee ? `Assigned to ${assignee}` : "Of one initiative", clear),
      filled.length
        ? h(
            ".board",
            lanes.map(([key, shared]) => h(".stack", { key }, shared.map(column))),
          )
        : empty(
            "No tasks yet",
            "Add one and assign it, and its agent is woken. Agents add their own with ",
            h("code", "bantou task create"),
            ".",
          ),
    ];
  }

  function column({ status, tasks, total, more }) {
    const head = h("header", badge(status), total && h("span.muted", number(total)));
    return h(".column", { key: status }, head, tasks.map(taskCard), shown.button(more));
  }

  const load = () => call("task.board", { limit: shown.limit, assignee, initiativeId });
  return { title: "Tasks", layout: "wide", follows: /^task\./, load, draw };
}

export function taskHeading(current) {
  return [
    heading("Tasks", actions(h("button.primary", { onclick: newTask }, "New task"))),
    tabs(current, ["Board", href("tasks")], ["Dependencies", href("graph")]),
  ];
}

function taskCard({ id, title, status, assignee, priority, unmetDependencies: unmet }) {
  const waits = unmet > 0 && status !== "done" && h("span.waits", `waits for ${unmet}`);
  return h(
    "a.card.task",
    { key: id, href: href("tasks", id) },
    h("span.title", title),
    meta(assignee ?? "unassigned", `P${priority}`, waits),
  );
}

function newTask() {
  const submit = async (fields, idempotencyKey) => {
    const params = {
      ...fields,
      assignee: fields.assignee || null,
      priority: Number(fields.priority),
    };
    await call("task.create", { ...params, agent: "human", idempotencyKey });
  };
  ask(
    "New task",
    "Add",
    submit,
    field("Title", "input", { name: "title", required: true }),
    field("Description", "textarea", { name: "description", rows: 4 }),
    h(
      ".pair",
      field("Assignee", "input", { name: "assignee", autocapitalize: "none" }),
      field("Priority (10 is the most urgent)", "input", {
        name: "priority",
        type: "number",
        min: 1,
        max: 10,
        value: 5,
        required: true,
      }),
    ),
  );
}
