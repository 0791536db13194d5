// The operator's verdict on a capsule.

import { button, form } from "./actions.js";
import { h } from "./dom.js";
import { actions } from "./parts.js";
import { call } from "./socket.js";

export const awaitsYou = (capsule) => capsule.stage === "review" && capsule.reviewer === "human";

/** The commit is named, so that one submitted since the page was drawn is not approved unseen. */
export function verdictForm({ id, headCommit: commit }) {
  const label = "What to mend";
  return form(
    "answer",
    ({ comment }) => call("capsule.review", { id, commit, verdict: "reject", comment }),
    actions(
      button("Approve", "capsule.review", { id, commit, verdict: "approve" }, { class: "primary" }),
    ),
    h(
      ".joined",
      h("input", { name: "comment", required: true, placeholder: label, "aria-label": label }),
      h("button.danger", "Send back"),
    ),
  );
}
