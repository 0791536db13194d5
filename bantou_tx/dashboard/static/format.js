// Numbers, times, names and addresses as the page shows them.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const timeOfDay = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const dayOfYear = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const inFull = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const fullTime = inFull.format;
export const number = whole.format;
export const compact = short.format;
export const clock = timeOfDay.format;
export const day = dayOfYear.format;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const words = (code) => String(code).replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const isCap = (name) => name.startsWith("cap:");
export const capId = (name) => name.slice("cap:".length);

export function dollars(usd) {
  if (usd == null) return "–";
  return usd > 0 && usd < 0.01 ? `$${usd.toFixed(4)}` : `$${usd.toFixed(2)}`;
}

/** Takes milliseconds, or a text in UTC. */
export function moment(at) {
  const isZoned = typeof at !== "string" || /Z$|[+-]\d\d:\d\d$/.test(at);
  return new Date(isZoned ? at : `${at.replace(" ", "T")}Z`);
}

export function when(at) {
  const date = moment(at);
  if (Number.isNaN(date.getTime())) return "";
  return date.toDateString() === new Date().toDateString()
    ? clock(date)
    : `${day(date)}, ${clock(date)}`;
}

export function duration(ms) {
  const seconds = Math.max(Math.round(ms / 1000), 0);
  if (ms < 9950) return `${(Math.max(ms, 0) / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export function gist(text, most = 200) {
  const line = text
    .slice(0, most * 4)
    .replace(/\s+/g, " ")
    .trim();
  return line.length > most ? `${line.slice(0, most - 1)}…` : line;
}

export const asText = (value) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 2);

/** href("tasks", id, {assignee}) */
export function href(...parts) {
  const query = parts.at(-1)?.constructor === Object ? parts.pop() : {};
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const path = parts.map((part) => encodeURIComponent(String(part).toWellFormed())).join("/");
  return `#/${path}${search.size ? `?${search}` : ""}`;
}

/** The command signs with `cli`. */
export const isYou = (sender) => sender === "human" || sender === "cli";
