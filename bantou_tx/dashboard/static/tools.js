// A tool's call: in a few words, and in full.

import { diffLines, exact, replacement } from "./diff.js";
import { h } from "./dom.js";
import { asText, gist } from "./format.js";

const SUBJECTS = ["command", "file_path", "url", "pattern", "query", "description", "title"];
const isText = (value) => typeof value === "string";

export const toolName = (tool) => tool.replace(/^mcp__.+?__/, "");

export function subject(input) {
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
  const diff = take("diff");
  return h(
    ".call",
    description && h("p.muted", description),
    command && h("pre.command", exact(command)),
    path && h("code.path", exact(path)),
    isEdit && replacement(take("old_string"), take("new_string")),
    content && replacement("", content),
    diff && diffLines(diff.replace(/\n$/, "").split("\n")),
    Object.entries(rest).map(([name, value]) => argument(name, value)),
  );
}

function argument(name, value) {
  const patches = Array.isArray(value) && value.length && value.every((each) => isText(each?.diff));
  if (patches) return value.map(spelledOut);
  return h(".argument", h("span.muted", name), h("code", exact(asText(value))));
}
