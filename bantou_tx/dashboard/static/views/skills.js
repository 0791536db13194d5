// The skills that a turn had.

import { h } from "../dom.js";
import { href } from "../format.js";
import { markdown } from "../markdown.js";
import { heading, meta } from "../parts.js";
import { call } from "../socket.js";

export function skills(page) {
  const [id] = page.args;

  async function load() {
    const file = page.query.file ?? (await call("skill.snapshot", { id })).files[0];
    return { file, ...(await call("skill.snapshot", { id, file })) };
  }

  function draw({ file = "", files, text = "" }) {
    const link = (name) =>
      h(
        "a",
        { href: href("skills", id, { file: name }), "aria-current": name === file && "page" },
        name.replace("/SKILL.md", ""),
      );
    const [, front, body] = /^(---\n[^]*?\n---\n)?([^]*)/.exec(text);
    const content = file.endsWith(".md")
      ? h(".stack", front && h("pre", front), markdown(body))
      : h("pre", text);
    return [
      heading("Skill snapshot"),
      meta(h("code", id), "as the turn had them"),
      h(".split", h("nav.group", files.map(link)), h(".card", content)),
    ];
  }

  return { title: "Skill snapshot", load, draw };
}
