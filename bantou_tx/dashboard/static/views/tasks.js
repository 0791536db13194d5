// Tasks as a board.

import { h } from "../dom.js";
import { href, number } from "../format.js";
import { goalButton } from "../goal.js";
import { actions, badge, empty, heading, meta, pager, tabs } from "../parts.js";
import { call } from "../socket.js";
import { addTask } from "../task_form.js";

/** Statuses that stand below another, in its lane. */
const LANES = { assigned: "in_progress", failed: "blocked" };

export function tasks(page) {
  const shown = pager(page, 6, 1000);
  const { assignee, initiativeId } = page.query;

  function draw({ columns }) {
    const filled = columns.filter((column) => column.tasks.length);
    const lanes = [...Map.groupBy(filled, ({ status }) => LANES[status] ?? status)];
    for (const [lane, shared] of lanes) shared.sort((a, b) => (b.status === lane) - (a.status === lane));
    const clear = h("a", { href: href("tasks") }, "Show all");
    return [
      taskHeading("Board", { assignee, initiativeId }),
      (assignee || initiativeId) &&
        meta(assignee ? `Assigned to ${assignee}` : "Of one initiative", clear),
      filled.length
        ? h(
            ".board",
            lanes.map(([key, shared]) => h(".stack", { key, "data-lane": key }, shared.map(column))),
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

/** A new task starts with what the board is filtered by. */
export function taskHeading(current, filters = {}) {
  const add = h("button.primary", { onclick: () => addTask(filters) }, "New task");
  return [
    heading("Tasks", actions(goalButton(), add)),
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
