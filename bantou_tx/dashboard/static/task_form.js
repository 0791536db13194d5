// Adding and editing a task.

import { ask, field, toast } from "./actions.js";
import { h } from "./dom.js";
import { capital, gist, href, words } from "./format.js";
import { call } from "./socket.js";

const STATUSES = ["pending", "assigned", "in_progress", "review", "blocked", "done", "failed"];
const MOST_CHOICES = 200;
const FEW_CHOICES = 5;
/** Each dependency has a checkbox of its own name, so a draft keeps only those that were clicked. */
const AFTER = "after ";
/** What a task lacks, it is shown and edited as. */
const UNSET = { assignee: "", initiativeId: "", check: "", result: "" };
const NAMES = { dependsOn: "list of dependencies", initiativeId: "initiative" };

export async function addTask({ assignee = "", initiativeId = "" }) {
  const choices = await loadChoices();
  if (!choices) return;
  const blank = { ...UNSET, title: "", description: "", priority: 5, dependsOn: [] };
  const submit = async (fields, idempotencyKey) => {
    const task = await call("task.create", { ...entered(fields), agent: "human", idempotencyKey });
    // On the board it may come after any number of others.
    location.hash = href("tasks", task.id);
  };
  const task = { ...blank, assignee, initiativeId };
  ask("New task", "Add", submit, { draft: "new task" }, taskFields(task, choices, []));
}

/** Takes what `task.story` gives. */
export async function editTask({ task, needs, initiative }) {
  const choices = await loadChoices();
  if (!choices) return;
  const shown = { ...UNSET, ...task };
  if (initiative) choices.initiatives.set(task.initiativeId, initiative);
  // What the operator has been shown of each field, which is all that a save may replace.
  const known = { ...shown };

  async function submit(fields) {
    const changes = Object.fromEntries(
      Object.entries(entered(fields)).filter(([name, value]) => !isAsShown(name, value, shown)),
    );
    const expected = Object.fromEntries(Object.keys(changes).map((name) => [name, known[name]]));
    try {
      await call("task.edit", { id: task.id, changes, expected });
    } catch (error) {
      if (error.reason !== "conflict") throw error;
      const now = { ...UNSET, ...(await call("task.get", { id: task.id })) };
      for (const name of Object.keys(expected)) known[name] = now[name];
      throw new Error(explainConflict(expected, now) || error.message);
    }
  }

  const option = (status) => [status, capital(words(status))];
  ask(
    "Edit the task",
    "Save",
    submit,
    { draft: `edit task ${task.id}` },
    taskFields(shown, choices, needs, choice("Status", "status", shown, STATUSES.map(option))),
    field("Result", "textarea", { name: "result", rows: 2 }, shown.result),
  );
}

async function loadChoices() {
  try {
    const [{ agents }, { initiatives }, { columns }] = await Promise.all([
      call("agent.list"),
      call("initiative.board", { limit: MOST_CHOICES }),
      call("task.board", { limit: MOST_CHOICES }),
    ]);
    const active = columns.filter(({ status }) => !["done", "failed"].includes(status));
    const ongoing = initiatives.filter(({ status }) => ["active", "paused"].includes(status));
    return {
      agents: agents.map((agent) => agent.name),
      initiatives: new Map(ongoing.map(({ id, title }) => [id, title])),
      tasks: active.flatMap((column) => column.tasks),
      hasMoreTasks: active.some((column) => column.more),
    };
  } catch (error) {
    toast(error.message, "bad");
  }
}

function taskFields(task, choices, needs, status) {
  const agents = [...choices.agents.map((name) => [name, name]), ["human", "You"]];
  const priority = { name: "priority", type: "number", min: 0, max: 1000, required: true };
  const check = { name: "check", rows: 1, autocapitalize: "none", spellcheck: "false" };
  return [
    field("Title", "input", { name: "title", value: task.title, required: true, maxlength: 4096 }),
    field("Description", "textarea", { name: "description", rows: 4 }, task.description),
    h(
      ".pair",
      choice("Assignee", "assignee", task, [["", "Nobody"], ...agents]),
      field("Priority (high first)", "input", { ...priority, value: task.priority }),
    ),
    h(
      status ? ".pair" : "div",
      status,
      choice("Initiative", "initiativeId", task, [["", "None"], ...choices.initiatives]),
    ),
    dependencies(task, needs, choices),
    field("Check (a command that must pass)", "textarea", check, task.check),
  ];
}

/** `options` are [value, label]. The task's own value is always one, so that it can stay. */
function choice(label, name, task, options) {
  const isListed = options.some(([value]) => value === task[name]);
  const all = isListed ? options : [...options, [task[name], task[name]]];
  const option = ([value, text]) =>
    h("option", { value, selected: value === task[name] }, gist(text, 80));
  return field(label, "select", { name }, all.map(option));
}

function dependencies(task, needs, { tasks, hasMoreTasks }) {
  const others = tasks.filter(({ id }) => id !== task.id && !task.dependsOn.includes(id));
  const all = [...needs, ...others];
  const box = ({ id, title, status }) =>
    h(
      "label.check",
      h("input", { type: "checkbox", name: AFTER + id, checked: task.dependsOn.includes(id) }),
      h("span", title),
      h("span.muted", `${words(status)} · ${id.slice(0, 8)}`),
    );
  const narrow = ({ target }) => {
    for (const label of target.closest("fieldset").querySelectorAll(".check")) {
      label.hidden = !label.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
    }
  };
  const finder = { type: "search", placeholder: "Find a task", "aria-label": "Find a task" };
  const onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  return (
    all.length > 0 &&
    h(
      "fieldset.picker",
      h("legend", "Waits for"),
      all.length > FEW_CHOICES && h("input", { ...finder, oninput: narrow, onkeydown }),
      h(".choices", all.map(box)),
      hasMoreTasks && field("The ids of tasks that are not listed", "input", { name: "otherIds" }),
    )
  );
}

/** The form's fields as an operation takes them. */
function entered({ otherIds = "", priority, ...fields }) {
  const boxes = Object.keys(fields).filter((name) => name.startsWith(AFTER));
  const ids = [...boxes.map((name) => name.slice(AFTER.length)), ...otherIds.split(/[\s,]+/)];
  return {
    ...Object.fromEntries(Object.entries(fields).filter(([name]) => !boxes.includes(name))),
    priority: Number(priority),
    dependsOn: ids.filter(Boolean),
  };
}

/** A browser changes line ends, and drops those of an input. That is no edit. */
function isAsShown(name, value, shown) {
  if (name === "dependsOn") return String(value.toSorted()) === String(shown[name].toSorted());
  const lineEnd = name === "title" ? "" : "\n";
  const plain = (text) => String(text).replace(/\r\n?|\n/g, lineEnd);
  return plain(value) === plain(shown[name]);
}

function explainConflict(expected, now) {
  const changed = Object.keys(expected).filter(
    (name) => String(expected[name]) !== String(now[name]),
  );
  const told = changed.map((name) => {
    const value = NAMES[name] ? "another" : now[name] === "" ? "empty" : `“${now[name]}”`;
    return `Its ${NAMES[name] ?? name} is now ${gist(value, 1000)}.`;
  });
  if (!told.length) return "";
  return `The task has been changed meanwhile. ${told.join(" ")} Save again to replace that.`;
}
