// Where the reader was in each entry of the tab's history, for Back, Forward and a reload.
// A link makes a new entry, which starts at the top.

const MOST_KEPT = 100;
const places = new Map(JSON.parse(sessionStorage.places ?? "[]"));

/** The current entry's `{scrollY, limits}`, which the caller keeps up to date. */
export function currentPlace() {
  const id = history.state?.place ?? `${Date.now()} ${Math.random()}`;
  history.replaceState({ place: id }, "");
  const place = places.get(id) ?? { scrollY: 0, limits: [] };
  places.delete(id);
  places.set(id, place);
  if (places.size > MOST_KEPT) places.delete(places.keys().next().value);
  return place;
}

export function savePlaces() {
  sessionStorage.places = JSON.stringify([...places]);
}
