// What is typed into a form and not yet sent. A draft with a name is kept in the browser, so it
// outlasts its form, a reload and the tab, and every tab shows the same one.
//
// A draft is `{typed, over, tried, at}`. `typed` has the values of the fields that were changed,
// `over` what those held before, and `tried` the last attempt to send it.

const PREFIX = "draft ";
const KEPT_MS = 7 * 24 * 3600_000;
/** By name, those that the browser has no room for. */
const unstored = new Map();
/** By form, those with no name. */
const unnamed = new WeakMap();

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const storedKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
const namedForms = () => [...document.querySelectorAll("form[data-draft]")];
const fieldsOf = (form) => [...form.querySelectorAll(":is(input, textarea, select)[name]")];

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function read(form) {
  const name = form.dataset.draft;
  const found = name ? (unstored.get(name) ?? stored(PREFIX + name)) : unnamed.get(form);
  return { typed: {}, over: {}, ...found };
}

function write(form, draft) {
  const name = form.dataset.draft;
  if (!name) return unnamed.set(form, draft);
  unstored.delete(name);
  const isEmpty = !Object.keys(draft.typed).length && !draft.tried;
  if (isEmpty) return localStorage.removeItem(PREFIX + name);
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify({ ...draft, at: Date.now() }));
  } catch {
    localStorage.removeItem(PREFIX + name);
    unstored.set(name, draft);
  }
}

/** Each name has a list, since checkboxes may share one. */
function valuesOf(form) {
  const data = new FormData(form);
  return Object.fromEntries(fieldsOf(form).map(({ name }) => [name, data.getAll(name)]));
}

function defaultsOf(form) {
  const untouched = form.cloneNode(true);
  untouched.reset();
  return valuesOf(untouched);
}

function fill(field, values) {
  if (["checkbox", "radio"].includes(field.type)) field.checked = values.includes(field.value);
  else if (field.options)
    for (const option of field.options) option.selected = values.includes(option.value);
  else if (field.value !== (values[0] ?? "")) field.value = values[0] ?? "";
}

export function keep(form) {
  const [draft, defaults, now] = [read(form), defaultsOf(form), valuesOf(form)];
  const changed = Object.keys(now).filter((name) => !isSame(now[name], defaults[name]));
  const byName = (value) => Object.fromEntries(changed.map((name) => [name, value(name)]));
  write(form, {
    typed: byName((name) => now[name]),
    over: byName((name) => draft.over[name] ?? defaults[name]),
    // After an edit it is another message, even if it comes to read the same again.
    tried: isSame(draft.tried?.values, now) ? draft.tried : undefined,
  });
}

/** Makes the form show its draft, and otherwise its defaults. */
export function restore(form) {
  const [{ typed }, defaults, shown] = [read(form), defaultsOf(form), valuesOf(form)];
  for (const field of fieldsOf(form)) {
    const values = typed[field.name] ?? defaults[field.name];
    if (!isSame(values, shown[field.name])) fill(field, values);
  }
}

/** "none", "kept", or "outdated" if someone has since changed what the draft would replace. */
export function stateOf(form) {
  const [{ over }, defaults] = [read(form), defaultsOf(form)];
  const names = Object.keys(over).filter((name) => name in defaults);
  if (!names.length) return "none";
  return names.every((name) => isSame(over[name], defaults[name])) ? "kept" : "outdated";
}

export function discard(form) {
  write(form, { typed: {} });
  restore(form);
}

/**
 * Notes an attempt to send the form. `key` stays the same while the fields do, so that trying again
 * after a lost answer does it once. Call `succeeded` when it is known to have arrived.
 */
export function beginSending(form) {
  keep(form);
  const [draft, values] = [read(form), valuesOf(form)];
  const key = draft.tried?.key ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  write(form, { ...draft, tried: { values, key } });

  function succeeded() {
    // What was typed while the answer was on its way is not ours to clear.
    const { typed, over } = read(form);
    for (const name of Object.keys(typed).filter((name) => isSame(typed[name], values[name]))) {
      delete typed[name];
      delete over[name];
    }
    write(form, { typed, over });
    restore(form);
    // The view may have been left and opened again meanwhile.
    restoreNamed(form.dataset.draft);
  }

  return { key, succeeded };
}

function restoreNamed(name) {
  namedForms()
    .filter((form) => form.dataset.draft === name)
    .forEach(restore);
}

export function forgetDrafts() {
  unstored.clear();
  storedKeys().forEach((key) => localStorage.removeItem(key));
}

/** Drops old drafts, and follows what other tabs do to the rest. */
export function followDrafts() {
  storedKeys()
    .filter((key) => !(stored(key)?.at > Date.now() - KEPT_MS))
    .forEach((key) => localStorage.removeItem(key));
  addEventListener("storage", ({ key }) => {
    if (key?.startsWith(PREFIX)) restoreNamed(key.slice(PREFIX.length));
  });
}
