// The files of a change, as git lists them. Each one's diff is read when it is unfolded.

import { diffLines, exact } from "./diff.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { badge } from "./parts.js";

const SHORT = { files: 10, lines: 400 };
const TONES = { added: "good", deleted: "bad", renamed: "busy" };
const KINDS = { link: "symbolic link" };
const kindName = (kind) => KINDS[kind] ?? kind;
const sum = (files, name) => files.reduce((total, file) => total + file[name], 0);

export class FileList {
  #diffs = new Map();

  /** `listing` is what `capsule.files` or `agent.files` gave, and `read(path, offset)` a page. */
  constructor(listing, read, redraw, { isFolded = false } = {}) {
    Object.assign(this, { listing, read, redraw, most: isFolded ? 5 : 100 });
    const { files } = listing;
    const lines = sum(files, "added") + sum(files, "removed");
    this.isUnfolded = !isFolded && files.length <= SHORT.files && lines <= SHORT.lines;
  }

  /** For a worktree, whose files go on changing. */
  async refresh(listing) {
    this.listing = listing;
    for (const [path, diff] of this.#diffs) {
      if (diff.isOpen && listing.files.some((file) => file.path === path)) await this.#load(path, 0);
      else this.#diffs.delete(path);
    }
  }

  async #load(path, offset) {
    const diff = this.#diffs.get(path);
    const request = (diff.request = this.read(path, offset));
    const page = await request.catch((error) => ({ problem: error.message }));
    if (diff.request !== request) return;
    Object.assign(diff, { request: null, problem: page.problem, nextOffset: offset });
    if (!page.problem) {
      diff.pages = [...(offset ? diff.pages : []), hunksOf(page.diff)];
      diff.nextOffset = page.nextOffset;
    }
    this.redraw();
  }

  #toggle(path, isOpen) {
    if (this.#diffs.has(path)) this.#diffs.get(path).isOpen = isOpen;
    else if (isOpen) {
      this.#diffs.set(path, { isOpen, pages: [] });
      this.#load(path, 0);
    }
  }

  #file(file) {
    const { path } = file;
    const { pages = [], nextOffset, problem } = this.#diffs.get(path) ?? {};
    const more = { type: "button", onclick: () => this.#load(path, nextOffset) };
    const ontoggle = ({ target }) => this.#toggle(path, target.open);
    const note = (text, label) => h(".rest", text, label && h("button", more, label));
    return h(
      "details.file",
      { key: path, open: this.isUnfolded, ontoggle },
      summary(file),
      pages,
      !pages.length && !problem && note("Reading…"),
      pages.length > 0 && !pages.some(Boolean) && note(whyNoLines(file)),
      problem && note(h("span.error", problem), "Try again"),
      !problem && nextOffset > 0 && note("This diff goes on.", "Show more of it"),
    );
  }

  draw() {
    const { files, count: all } = this.listing;
    const shown = files.slice(0, this.most);
    const onclick = () => {
      this.most = Math.max(this.most * 4, 100);
      this.redraw();
    };
    return h(
      ".card.flush.files",
      { key: this.listing.commit },
      h("header", h("strong", `${count(all, "file")} changed`), lineCounts(totals(files))),
      shown.map((file) => this.#file(file)),
      shown.length < all &&
        h(
          ".rest",
          `${count(all - shown.length, "more file")}.`,
          shown.length < files.length
            ? h("button", { type: "button", onclick }, "Show more files")
            : ` Only ${number(files.length)} can be listed here: read the rest with git.`,
        ),
    );
  }
}

const totals = (files) => ({ added: sum(files, "added"), removed: sum(files, "removed") });

function lineCounts({ added, removed }) {
  if (added === null) return h("span.lines.muted", "binary");
  return h("span.lines", h("ins", `+${number(added)}`), h("del", `−${number(removed)}`));
}

function summary(file) {
  const { path, oldPath, status, kind, oldKind } = file;
  // A line end in a name could pass for a second file.
  const name = [oldPath, path].filter(Boolean).map((each) => exact(each).replaceAll("\n", "\\n"));
  const marks = [
    status !== "modified" && badge(status, TONES[status]),
    oldKind && badge(`${kindName(oldKind)} → ${kindName(kind)}`, "warn"),
    !oldKind && kind !== "file" && badge(kindName(kind), kind === "executable" ? "plain" : "warn"),
  ];
  return h("summary", h("span.what", h("code", name.join(" → ")), marks), lineCounts(file));
}

function whyNoLines({ added, status }) {
  if (added === null) return "A binary file cannot be shown.";
  return ["added", "deleted"].includes(status) ? "The file is empty." : "Its content is the same.";
}

/** Leaves out git's headers. No line of a hunk begins as they do, since each has its sign. */
function hunksOf(text) {
  let isHeader = false;
  const lines = text.split("\n").filter((line) => {
    isHeader = line.startsWith("diff --git ") || (isHeader && !line.startsWith("@@"));
    return line && !isHeader;
  });
  return lines.length > 0 && diffLines(lines);
}
