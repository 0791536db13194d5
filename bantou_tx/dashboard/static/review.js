// A capsule's changes, and the operator's verdict on the very commit that is shown.

import { button, form } from "./actions.js";
import { h } from "./dom.js";
import { FileList } from "./files.js";
import { actions } from "./parts.js";
import { call, Refused } from "./socket.js";

export const awaitsYou = (capsule) => capsule.stage === "review" && capsule.reviewer === "human";

/**
 * Make one for a view. Await `load(capsules)` in its `load`, and put `draw(capsule)` in its `draw`.
 * That gives the files, and the verdict's form if the capsule waits for the operator.
 */
export function capsuleChanges(page, options) {
  let reviews = new Map();
  return {
    async load(capsules) {
      const kept = ({ id }) => [id, reviews.get(id) ?? new Review(page.redraw, options)];
      const current = new Map(capsules.map(kept));
      await Promise.all(capsules.map((capsule) => current.get(capsule.id).load(capsule)));
      reviews = current;
    },
    draw: (capsule) => reviews.get(capsule.id)?.draw(capsule),
  };
}

class Review {
  constructor(redraw, options) {
    Object.assign(this, { redraw, options });
  }

  async load(capsule) {
    const { id, version } = capsule;
    if (version === this.version) return;
    try {
      const listing = await call("capsule.files", { id });
      const { commit } = listing;
      const read = (path, offset) => call("capsule.diff", { id, commit, path, offset });
      if (commit && commit !== this.latest?.listing.commit) {
        this.latest = new FileList(listing, read, this.redraw, this.options);
      }
      // What is being read is not exchanged for something else that the same button would land.
      if (!this.shown || !["review", "submitted"].includes(capsule.stage)) this.shown = this.latest;
      Object.assign(this, { version, problem: null });
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      this.problem = error.message;
    }
  }

  draw(capsule) {
    const { shown, latest, problem } = this;
    if (problem) {
      return h(
        ".review",
        h(".callout.warn", `Its changes cannot be shown: ${problem}`),
        awaitsYou(capsule) && verdictForm(capsule.id, capsule.headCommit, "Approve unread"),
      );
    }
    if (!shown) return null;
    const onclick = () => {
      this.shown = latest;
      this.redraw();
    };
    const { commit } = shown.listing;
    return h(
      ".review",
      shown.draw(),
      shown === latest
        ? awaitsYou(capsule) && verdictForm(capsule.id, commit, "Approve")
        : h(
            ".callout.warn.newer",
            `This shows ${commit.slice(0, 8)}, and a newer commit has been submitted.`,
            h("button", { onclick }, "Show the newer commit"),
          ),
    );
  }
}

/** The daemon refuses a verdict on any other commit than the one in review. */
function verdictForm(id, commit, approve) {
  const label = "What to mend";
  const props = { class: "primary", title: `Land ${commit.slice(0, 8)}` };
  return form(
    "answer",
    ({ comment }) => call("capsule.review", { id, commit, verdict: "reject", comment }),
    { draft: `mend ${id}` },
    actions(button(approve, "capsule.review", { id, commit, verdict: "approve" }, props)),
    h(
      ".joined",
      h("input", { name: "comment", required: true, placeholder: label, "aria-label": label }),
      h("button.danger", "Send back"),
    ),
  );
}
