// The form for an agent's questions: its options to choose from, and room for one's own words.

import { button, errorLine, form } from "./actions.js";
import { h } from "./dom.js";
import { actions } from "./parts.js";
import { call } from "./socket.js";

const objectsIn = (list) =>
  Array.isArray(list) ? list.filter((each) => each?.constructor === Object) : [];

export function questionForm({ id, agent, input }) {
  const questions = objectsIn(input.questions);

  function submit(fields, key, data) {
    const answers = questions.map((_, index) => {
      const given = [...data.getAll(`option ${index}`), fields[`own ${index}`].trim()];
      return given.filter(Boolean).join(", ");
    });
    const open = questions[answers.indexOf("")];
    if (open) throw new Error(`This has no answer yet: ${open.question}`);
    return call("approval.answer", { id, decision: "allow", answers });
  }

  return form(
    "stack",
    submit,
    { draft: `answer ${agent} ${JSON.stringify(questions.map(({ question }) => question))}` },
    questions.map(fieldset),
    errorLine(),
    actions(
      h("button.primary", "Answer"),
      button("Decline", "approval.answer", { id, decision: "deny" }),
    ),
  );
}

function fieldset({ question, options, multiSelect }, index) {
  const type = multiSelect ? "checkbox" : "radio";
  const option = ({ label, description }) =>
    h(
      "label.option",
      h("input", { type, name: `option ${index}`, value: String(label) }),
      h("span", h("strong", String(label)), h("span.muted", String(description ?? ""))),
    );
  // Of one answer, the last given counts. This runs before the form keeps its draft.
  const oninput = ({ target, currentTarget }) => {
    for (const other of multiSelect ? [] : currentTarget.elements) {
      if (other.type === "radio" && target.type === "text") other.checked = false;
      if (other.type === "text" && target.type === "radio") other.value = "";
    }
  };
  return h(
    "fieldset.question",
    { oninput },
    h("legend", String(question)),
    h(".options", objectsIn(options).map(option)),
    h("input", {
      name: `own ${index}`,
      placeholder: multiSelect ? "Anything else…" : "Or your own answer…",
      "aria-label": "Your own answer",
      autocomplete: "off",
    }),
  );
}
