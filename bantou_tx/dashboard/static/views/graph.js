// Tasks as a graph: each stands to the right of all that it depends on.

import { h } from "../dom.js";
import { href } from "../format.js";
import { badge, empty, pager, toneOf } from "../parts.js";
import { call } from "../socket.js";
import { taskHeading } from "./tasks.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [216, 82, 48, 14];

export function graph(page) {
  const shown = pager(page, 24, 1000);
  const advice = ["Link tasks with ", h("code", "bantou task create --after <id>"), ", and their order shows here."];
  return {
    title: "Dependencies",
    layout: "wide",
    follows: /^task\./,
    load: () => call("task.graph", { limit: shown.limit }),
    draw: ({ tasks, more }) => [
      taskHeading("Dependencies"),
      tasks.length ? drawing(tasks) : empty("No unfinished task waits for another", advice),
      shown.button(more),
    ],
  };
}

/** Each task takes the first free row at or below the mean of the tasks that it needs. */
function layOut(tasks) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const spots = new Map();
  const freeRows = [];
  function spotOf(task) {
    if (spots.has(task.id)) return spots.get(task.id);
    const spot = { task, column: 0, row: 0 };
    spots.set(task.id, spot);
    const needs = task.dependsOn.filter((id) => byId.has(id)).map((id) => spotOf(byId.get(id)));
    const column = Math.max(-1, ...needs.map((need) => need.column)) + 1;
    const mean = needs.reduce((sum, need) => sum + need.row, 0) / (needs.length || 1);
    const floor = needs.length ? mean : Math.max(0, ...freeRows.filter(Boolean).slice(0, 2));
    const row = Math.max(floor, freeRows[column] ?? 0);
    freeRows[column] = row + 1;
    return Object.assign(spot, { needs, column, row, x: column * (WIDTH + GAP_X), y: row * (HEIGHT + GAP_Y) });
  }
  return tasks.map(spotOf);
}

function edge(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 1, to.y + HEIGHT / 2];
  const bend = x2 - GAP_X;
  const d = `M${x1} ${y1}H${bend}C${bend + 26} ${y1} ${x2 - 30} ${y2} ${x2 - 6} ${y2}H${x2}m-5 -4l5 4l-5 4`;
  return h("path", { d, class: from.task.status === "done" && "met" });
}

export function drawing(tasks, chosen) {
  const spots = layOut(tasks);
  const width = Math.max(...spots.map((spot) => spot.x)) + WIDTH;
  const height = Math.max(...spots.map((spot) => spot.y)) + HEIGHT;
  const node = ({ task, x, y }) => {
    const style = { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` };
    const props = { key: task.id, href: href("tasks", task.id), title: task.title, class: toneOf(task.status), style };
    return h(
      "a.card.task",
      { ...props, "aria-current": task.id === chosen && "true" },
      h("span.title", task.title),
      h(".meta", badge(task.status), task.assignee && h("span", task.assignee)),
    );
  };
  const edges = h("svg", { width, height, "aria-hidden": "true" }, spots.map((spot) => spot.needs.map((need) => edge(need, spot))));
  return h(".graph.scrolls", h("div", edges, spots.map(node)));
}
