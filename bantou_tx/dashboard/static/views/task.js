// One task, among those that it is linked to.

import { ask, field } from "../actions.js";
import { exact } from "../diff.js";
import { h } from "../dom.js";
import { capital, href, words } from "../format.js";
import { party } from "../mail.js";
import { link, markdown } from "../markdown.js";
import { actions, agentLink, badge, facts, heading, section, time } from "../parts.js";
import { call } from "../socket.js";
import { drawing } from "./graph.js";

const STATUSES = ["pending", "assigned", "in_progress", "review", "blocked", "done", "failed"];

export function task(page) {
  const [id] = page.args;
  const load = () => Promise.all([call("task.get", { id }), call("task.graph", { id, limit: 15 })]);

  const draw = ([found, linked]) => [
    heading(
      [found.title, found.checking ? badge("checking", "busy") : badge(found.status)],
      actions(h("button", { onclick: () => edit(found) }, "Edit")),
    ),
    facts({
      Assignee: found.assignee && agentLink(found.assignee),
      Priority: found.priority,
      "Added by": party(found.createdBy),
      Job: found.job,
      Updated: time(found.updatedAt),
      Id: h("code", found.id.slice(0, 8)),
      "Part of":
        found.parentId &&
        h("a", { href: href("tasks", found.parentId) }, found.parentId.slice(0, 8)),
      Initiative:
        found.initiativeId &&
        h("a", { href: href("initiatives", found.initiativeId) }, found.initiativeId.slice(0, 8)),
      Capsule:
        found.capsuleId &&
        h("a", { href: href("capsules", found.capsuleId) }, found.capsuleId.slice(0, 8)),
      Issue: found.issue && link(found.issue),
      "Pull request": found.pullRequest && link(found.pullRequest),
      Subsystem: found.subsystem,
      Scope: [...found.scope.paths, ...(found.scope.patterns ?? [])].map((path) => h("code", path)),
    }),
    found.description && section("Description", null, h(".card", markdown(found.description))),
    found.check &&
      section(
        "Check",
        h("span.muted", found.checking ? "Running now" : "It must pass before the task is done"),
        h("pre.command", exact(found.check)),
      ),
    found.result && section("Result", null, h(".card", markdown(found.result))),
    linked.tasks.length > 1 && section("Dependencies", null, drawing(linked.tasks, found.id)),
  ];

  return { title: "Task", follows: /^task\./, load, draw };
}

function edit(old) {
  const submit = (fields) => {
    const changed = Object.entries(fields).filter(
      ([name, value]) => value !== String(old[name] ?? ""),
    );
    const typed = changed.map(([name, value]) => [
      name,
      name === "priority" ? Number(value) : value,
    ]);
    return call("task.update", { id: old.id, agent: "human", ...Object.fromEntries(typed) });
  };
  const option = (status) =>
    h("option", { value: status, selected: status === old.status }, capital(words(status)));
  ask(
    "Edit the task",
    "Save",
    submit,
    field("Title", "input", { name: "title", value: old.title, required: true }),
    field("Description", "textarea", { name: "description", rows: 4 }, old.description),
    field("Status", "select", { name: "status" }, STATUSES.map(option)),
    h(
      ".pair",
      field("Assignee", "input", { name: "assignee", value: old.assignee, autocapitalize: "none" }),
      field("Priority", "input", {
        name: "priority",
        type: "number",
        min: 1,
        max: 10,
        value: old.priority,
        required: true,
      }),
    ),
  );
}
