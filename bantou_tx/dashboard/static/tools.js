// A tool's call: in a few words, and in full.

import { diffLines, exact, replacement } from "./diff.js";
import { h } from "./dom.js";
import { asText, count, gist } from "./format.js";

const SUBJECTS = ["command", "file_path", "url", "pattern", "query", "description", "title"];
const LONG_COMMAND = 10;
const SIGNS = new Map(Object.entries({ add: "+", delete: "-" }));
const isText = (value) => typeof value === "string";
const isPatch = (value) =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every((each) => [each?.path, each?.diff, each?.kind?.type].every(isText));

export const toolName = (tool) => tool.replace(/^mcp__.+?__/, "");

export function subject(input) {
  if (isPatch(input.changes)) return gist(input.changes.map(({ path }) => path).join(", "));
  const value = SUBJECTS.map((name) => input[name]).find(isText);
  return gist(value ?? (Object.keys(input).length ? JSON.stringify(input) : ""));
}

/** Every argument is shown. `fold` may shorten what a file would hold, and never a command. */
export function spelledOut(input, fold = (content) => content) {
  const rest = { ...input };
  const take = (name) => (isText(input[name]) && delete rest[name] ? input[name] : null);
  const [description, command, path] = ["description", "command", "file_path"].map(take);
  const isEdit = isText(input.old_string) && isText(input.new_string);
  const content = path && take("content");
  const long = (diff) => fold(diff, `Show all ${count(diff.children.length, "line")}`);
  const lines = command?.split("\n").length;
  return h(
    ".call",
    description && h("p.muted", exact(description)),
    command && h("pre.command", exact(command)),
    lines > LONG_COMMAND && h("p.muted", `This command has ${count(lines, "line")}.`),
    path && h("code.path", exact(path)),
    isEdit && long(replacement(take("old_string"), take("new_string"))),
    content && long(replacement("", content.replace(/(?<=.)\n$/s, ""))),
    content === "" && h("p.muted", "The file would be empty."),
    Object.entries(rest).map(([name, value]) =>
      name === "changes" && isPatch(value)
        ? value.map((change) => fileChange(change, long))
        : argument(name, value),
    ),
  );
}

/** Codex gives a file that is added or deleted as its plain text. */
function fileChange({ path, diff, kind }, long) {
  const sign = SIGNS.get(kind.type) ?? "";
  const target = isText(kind.move_path) ? ` → ${kind.move_path}` : "";
  const lines = diff.replace(/\n$/, "").split("\n");
  return [argument(kind.type, path + target), long(diffLines(lines.map((line) => sign + line)))];
}

function argument(name, value) {
  return h(".argument", h("span.muted", name), h("code", exact(asText(value))));
}
