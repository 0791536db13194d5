// A tool's call: in a few words, and in full.

import { diffLines, exact, replacement } from "./diff.js";
import { h } from "./dom.js";
import { asText, gist } from "./format.js";

const SUBJECTS = ["command", "file_path", "url", "pattern", "query", "description", "title"];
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

/** Every argument is shown, and none is cut short. */
export function spelledOut(input) {
  const rest = { ...input };
  const take = (name) => (isText(input[name]) && delete rest[name] ? input[name] : null);
  const [description, command, path] = ["description", "command", "file_path"].map(take);
  const isEdit = isText(input.old_string) && isText(input.new_string);
  const content = path && take("content");
  return h(
    ".call",
    description && h("p.muted", description),
    command && h("pre.command", exact(command)),
    path && h("code.path", exact(path)),
    isEdit && replacement(take("old_string"), take("new_string")),
    content && replacement("", content),
    Object.entries(rest).map(([name, value]) => argument(name, value)),
  );
}

/** Codex gives a file that is added or deleted as its plain text. */
function fileChange({ path, diff, kind }) {
  const sign = SIGNS.get(kind.type) ?? "";
  const target = isText(kind.move_path) ? ` → ${kind.move_path}` : "";
  const lines = diff.replace(/\n$/, "").split("\n");
  return [argument(kind.type, path + target), diffLines(lines.map((line) => sign + line))];
}

function argument(name, value) {
  if (name === "changes" && isPatch(value)) return value.map(fileChange);
  return h(".argument", h("span.muted", name), h("code", exact(asText(value))));
}
