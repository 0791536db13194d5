// Tasks as a graph: each stands to the right of all that it depends on.

import { h } from "../dom.js";
import { href } from "../format.js";
import { badge, empty, meta, pager } from "../parts.js";
import { call } from "../socket.js";
import { taskHeading } from "./tasks.js";

const [WIDTH, HEIGHT, GAP_X, GAP_Y] = [200, 82, 48, 14];

export function graph(page) {
  const shown = pager(page, 24, 1000);
  const [id] = page.args;
  const advice = [
    "Edit what a task waits for, or use ",
    h("code", "bantou task create --after <id>"),
    ", and their order shows here.",
  ];
  return {
    title: "Dependencies",
    layout: "wide",
    follows: /^task\./,
    load: () => call("task.graph", { id, limit: shown.limit }),
    draw: ({ tasks, more }) => [
      taskHeading("Dependencies"),
      id && meta("Around one task", h("a", { href: href("graph") }, "Show all")),
      tasks.length
        ? drawing(tasks, id && tasks[0].id)
        : empty("No unfinished task waits for another", advice),
      more && h("p.muted", `Only ${tasks.length} of the linked tasks are drawn.`),
      shown.button(more),
    ],
  };
}

/** Each task takes the first free place at or below the middle of the first tasks that it needs. */
function layOut(tasks) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const spots = new Map();
  const freeBelow = [];

  function reserve(column, middle, height) {
    const top = Math.max(middle - height / 2, freeBelow[column] ?? 0);
    freeBelow[column] = top + height + GAP_Y;
    return { x: column * (WIDTH + GAP_X), middle: top + height / 2 };
  }

  // An edge gets a lane of its own through each column that it skips, so no card hides it.
  function route(need, column) {
    for (let next = need.column + need.lanes.length + 1; next < column; next++) {
      need.lanes.push(reserve(next, (need.lanes.at(-1) ?? need).middle, 0));
    }
    return [need, ...need.lanes.slice(0, Math.max(column - need.column - 1, 0))];
  }

  function spotOf(task) {
    if (spots.has(task.id)) return spots.get(task.id);
    const spot = { task, column: 0, x: 0, middle: 0, lanes: [] };
    spots.set(task.id, spot);
    const needs = task.dependsOn
      .filter((id) => byId.has(id))
      .map((id) => byId.get(id))
      .sort((a, b) => (a.status === "done") - (b.status === "done"))
      .map(spotOf);
    const column = Math.max(-1, ...needs.map((need) => need.column)) + 1;
    const routes = needs.map((need) => route(need, column));
    // The middle of a great many would be out of sight.
    const nearest = routes.slice(0, 3);
    const mean = nearest.reduce((sum, stops) => sum + stops.at(-1).middle, 0) / nearest.length;
    const middle = routes.length ? mean : (freeBelow[1] ?? 0) + HEIGHT / 2;
    return Object.assign(spot, { column, routes }, reserve(column, middle, HEIGHT));
  }

  return { spots: tasks.map(spotOf), height: Math.max(...freeBelow) };
}

function edge([from, ...lanes], to) {
  let d = `M${from.x + WIDTH} ${from.middle}`;
  let y = from.middle;
  for (const { x, middle } of [...lanes, to]) {
    d += `H${x - GAP_X}C${x - 22} ${y} ${x - 30} ${middle} ${x - 7} ${middle}`;
    y = middle;
  }
  return h("path", { d: `${d}h6m-5 -4l5 4l-5 4`, class: from.task.status === "done" && "met" });
}

function drawing(tasks, chosen) {
  const { spots, height } = layOut(tasks);
  const width = Math.max(...spots.map((spot) => spot.x)) + WIDTH;
  const node = ({ task, x, middle }) => {
    const style = {
      left: `${x}px`,
      top: `${middle - HEIGHT / 2}px`,
      width: `${WIDTH}px`,
      height: `${HEIGHT}px`,
    };
    const props = { key: task.id, href: href("tasks", task.id), title: task.title, style };
    return h(
      "a.card.task",
      { ...props, "aria-current": task.id === chosen && "true" },
      h("span.title", task.title),
      h(".meta", badge(task.status), task.assignee && h("span", task.assignee)),
    );
  };
  const edges = h(
    "svg",
    { width, height, "aria-hidden": "true" },
    spots.map((spot) => spot.routes.map((stops) => edge(stops, spot))),
  );
  return h(".graph.scrolls", h("div", edges, spots.map(node)));
}
