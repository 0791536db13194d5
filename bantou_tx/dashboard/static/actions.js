// Doing something on the operator's behalf, and saying how it went.

import { h, render } from "./dom.js";
import { reloadAll } from "./news.js";
import { call } from "./socket.js";

const dialog = document.getElementById("dialog");
let toasts = [];
let serial = 0;

export function toast(text, tone = "plain") {
  const shown = h(".toast", { key: serial++, class: tone }, text);
  const draw = (all) => render(document.getElementById("toasts"), (toasts = all));
  draw([...toasts.slice(-2), shown]);
  setTimeout(() => draw(toasts.filter((each) => each !== shown)), tone === "bad" ? 8000 : 2500);
}

/** Keeps a control from being used twice at once. Gives false, and a toast, if the work fails. */
async function attempt(control, work) {
  if (control.ariaBusy) return false;
  control.ariaBusy = "true";
  try {
    await work();
    reloadAll();
    return true;
  } catch (error) {
    const place = control.querySelector(".error");
    if (place) place.textContent = error.message;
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

/**
 * `submit(fields, key)` is given the fields, and the pressed button's as `fields.action`. The key
 * stays the same while the fields do, so that trying again after a lost connection does it once.
 */
export function form(selector, submit, ...content) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const element = event.currentTarget;
    const fields = Object.fromEntries(new FormData(element, event.submitter));
    if (element.tried?.text !== JSON.stringify(fields)) {
      element.tried = {
        text: JSON.stringify(fields),
        key: crypto.getRandomValues(new Uint32Array(4)).join("-"),
      };
    }
    if (!(await attempt(element, () => submit(fields, element.tried.key)))) return;
    element.tried = null;
    // What was typed while the answer was on its way is not ours to clear.
    for (const field of element.querySelectorAll("input, textarea")) {
      if (field.value === fields[field.name]) field.value = field.defaultValue;
    }
    element.closest("dialog")?.close();
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      event.currentTarget.requestSubmit(event.currentTarget.querySelector("button.primary"));
    }
  };
  return h(`form.${selector}`, { onsubmit, onkeydown }, content);
}

export const field = (label, tag, props, ...content) => h("label", label, h(tag, props, content));

export function show(title, ...content) {
  const close = h("button.quiet", { type: "button", onclick: () => dialog.close() }, "Close");
  render(dialog, h("div", { key: serial++ }, h("header", h("h2", title), close), content));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("input, textarea")?.focus();
}

export function ask(title, label, submit, ...fields) {
  const ending = [h("p.error", { role: "alert" }), h("button.primary", label)];
  show(title, form("stack", submit, fields, ending));
}
