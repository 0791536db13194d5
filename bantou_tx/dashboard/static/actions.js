// Doing something on the operator's behalf, and saying how it went.

import { h, render } from "./dom.js";
import * as drafts from "./drafts.js";
import { reloadAll } from "./news.js";
import { toast } from "./notices.js";
import { call } from "./socket.js";

export { toast };

const dialog = document.getElementById("dialog");
let serial = 0;

/** Where a form says why it was not sent. `ondraw` keeps news from wiping that. */
export const errorLine = () => h("p.error", { role: "alert", ondraw() {} });

/** Keeps a control from being used twice at once. Gives false, and a toast, if the work fails. */
async function attempt(control, work) {
  if (control.ariaBusy) return false;
  control.ariaBusy = "true";
  const place = control.querySelector(".error");
  if (place) place.textContent = "";
  try {
    await work();
    reloadAll();
    return true;
  } catch (error) {
    // Its dialog may have been closed, or its view left, while the answer was on its way.
    if (place && control.checkVisibility()) place.textContent = error.message;
    else toast(error.message, "bad");
    return false;
  } finally {
    control.ariaBusy = null;
  }
}

/** A button that calls one operation. */
export function button(label, method, params, props = {}) {
  const onclick = (event) => {
    // The second half of a double click may land on the next request, which nobody has read.
    if (event.detail < 2) attempt(event.currentTarget, () => call(method, params));
  };
  return h("button", { type: "button", onclick, ...props }, label);
}

/** Takes `{draft}` off the front of a form's content, if it is there. */
const takeOptions = (content) => (content[0]?.constructor === Object ? content.shift() : {});

/**
 * form("stack", submit, {draft: "reply 12"}, ...content). What is typed is kept under that name.
 *
 * `submit(fields, key, data)` is given the fields with the pressed button's, an idempotency key,
 * and the FormData, which has every value of checkboxes that share a name.
 */
export function form(selector, submit, ...content) {
  const { draft } = takeOptions(content);
  const onsubmit = async (event) => {
    event.preventDefault();
    const element = event.currentTarget;
    if (refusesBlanks(element)) return;
    const data = new FormData(element, event.submitter);
    await attempt(element, async () => {
      const { key, succeeded } = drafts.beginSending(element);
      await submit(Object.fromEntries(data), key, data);
      succeeded();
      element.closest("dialog")?.close();
    });
  };
  const oninput = ({ currentTarget }) => drafts.keep(currentTarget);
  const kept = { key: draft, "data-draft": draft, oncreate: drafts.restore, oninput };
  const handlers = { onsubmit, onkeydown: submitOnCtrlEnter, onclick: ignoreSecondClick };
  return h(`form.${selector}`, { ...kept, ...handlers }, content);
}

/** The first half of a double click may bring a warning, which the second would pass over unread. */
function ignoreSecondClick(event) {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
}

/** To the browser, spaces are enough for a required field. */
function refusesBlanks(element) {
  const blank = [...element.querySelectorAll(":is(input, textarea):required:enabled")].find(
    (field) => !field.value.trim(),
  );
  if (!blank) return false;
  blank.setCustomValidity("Write something here.");
  blank.reportValidity();
  const mended = () => blank.setCustomValidity("");
  blank.addEventListener("input", mended, { once: true });
  blank.addEventListener("blur", mended, { once: true });
  return true;
}

/** Presses the submit button that is nearest to the field: of several, the primary one. */
function submitOnCtrlEnter(event) {
  const isAsked = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing;
  if (!isAsked || !event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  const submits = "button:not([type=button])";
  const around = event.target.closest(`form, :has(${submits})`);
  (around.querySelector(`${submits}.primary`) ?? around.querySelector(submits))?.click();
}

export const field = (label, tag, props, ...content) => h("label", label, h(tag, props, content));

export function show(title, ...content) {
  const close = h("button.quiet", { type: "button", onclick: () => dialog.close() }, "Close");
  render(dialog, h("div", { key: serial++ }, h("header", h("h2", title), close), content));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("input, textarea")?.focus();
}

export const closeDialog = () => dialog.close();

/** A form in a dialog. Like `form`, it takes `{draft}` before its fields. */
export function ask(title, label, submit, ...fields) {
  const options = takeOptions(fields);
  const ending = [errorLine(), h("button.primary", label)];
  show(title, h(".restored"), form("stack", submit, options, fields, ending));
  offerToDiscard(dialog.querySelector("form"), dialog.querySelector(".restored"));
}

const RESTORED = {
  kept: ["plain", "This is your unsent draft."],
  outdated: ["warn", "This is your unsent draft. What it would replace has changed since."],
};

function offerToDiscard(element, place) {
  const [tone, text] = RESTORED[drafts.stateOf(element)] ?? [];
  const onclick = () => {
    drafts.discard(element);
    render(place);
  };
  if (text) render(place, h(".callout", { class: tone }, text, h("button", { onclick }, "Discard")));
}
