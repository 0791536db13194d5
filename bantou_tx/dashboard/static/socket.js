// The one WebSocket. It comes back by itself, and each subscription goes on from its cursor.

const SILENCE_MS = 20_000;
const HANDSHAKE_MS = 10_000;
const LONGEST_RETRY_MS = 2000;
const SESSION_ENDED = 4001;

const answers = new Map();
const subscriptions = new Map();
let socket;
let nextId = 1;
let retryMs = 100;
let silence;
/** Until this settles, the page neither connects again nor goes to sign in by itself. */
let leaving;

/** Fires "change" when `state` does: "connecting", "live" or "lost". */
export const connection = Object.assign(new EventTarget(), { state: "connecting" });

export class Refused extends Error {
  constructor({ message, data }) {
    super(message);
    this.reason = data?.reason;
  }
}

export function call(method, params = {}) {
  return new Promise((resolve, reject) => send(method, params, resolve, reject));
}

/** `hear` is given each page. Call the result to stop. */
export function subscribe(name, params, hear, fail) {
  const topic = `${name} ${params.id}`;
  const subscription = { name, params, hear, fail, isOpen: false };
  subscriptions.set(topic, subscription);
  if (connection.state === "live") begin(subscription);
  return () => {
    subscription.hear = subscription.fail = () => {};
    if (subscriptions.get(topic) !== subscription) return;
    subscriptions.delete(topic);
    send(
      `${name}.unsubscribe`,
      { id: params.id },
      () => {},
      () => {},
    );
  };
}

function begin(subscription) {
  subscription.isOpen = false;
  const opened = (page) => {
    subscription.isOpen = true;
    deliver(subscription, page);
  };
  const refused = (error) => error instanceof Refused && subscription.fail?.(error);
  send(`${subscription.name}.subscribe`, subscription.params, opened, refused);
}

function deliver(subscription, page) {
  if (page.error) return subscription.fail?.(new Refused({ message: page.error, data: page }));
  subscription.params = { id: subscription.params.id, cursor: page.cursor };
  subscription.hear(page);
}

function send(method, params, resolve, reject) {
  // A socket that is closing takes nothing, and says so only when it has closed.
  if (connection.state !== "live" || socket.readyState !== socket.OPEN)
    return reject(new Error("Not connected, so nothing was sent."));
  answers.set(nextId, { resolve, reject });
  socket.send(JSON.stringify({ jsonrpc: "2.0", id: nextId++, method, params }));
}

function receive({ data }) {
  listenForSilence();
  const message = JSON.parse(data);
  if (message.method) {
    const subscription = subscriptions.get(`${message.method} ${message.params.id}`);
    if (subscription?.isOpen) deliver(subscription, message.params);
    return;
  }
  const answer = answers.get(message.id);
  answers.delete(message.id);
  if (message.error) answer?.reject(new Refused(message.error));
  else answer?.resolve(message.result);
}

// A page cannot see pings, and a network that has gone closes nothing.
function listenForSilence() {
  clearTimeout(silence);
  silence = setTimeout(() => {
    attend();
    silence = setTimeout(lose, SILENCE_MS / 2);
  }, SILENCE_MS);
}

function attend() {
  call("approval.attend").catch(() => {});
}

function become(state) {
  connection.state = state;
  connection.dispatchEvent(new Event("change"));
}

async function lose(closing) {
  clearTimeout(silence);
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  const wasRefused = connection.state !== "live";
  become("lost");
  const error = new Error("The connection was lost, so this may or may not have been done.");
  for (const { reject } of answers.values()) reject(error);
  answers.clear();
  await leaving;
  if (wasRefused || closing?.code === SESSION_ENDED) checkCookie();
  retryMs = Math.min(retryMs * 2, LONGEST_RETRY_MS);
  setTimeout(connect, retryMs);
}

// A WebSocket does not tell a page why it was refused.
async function checkCookie() {
  const response = await fetch("/health", { signal: AbortSignal.timeout(HANDSHAKE_MS) }).catch(
    () => null,
  );
  if ([401, 403].includes(response?.status)) leaveIf(() => true, `/login${location.hash}`);
}

/** Goes to `address` if `attempt` succeeds. One at a time, as a second way out cancels the first. */
export function leaveIf(attempt, address) {
  leaving = Promise.resolve(leaving).then(async () => {
    if (!(await attempt())) return;
    location.replace(address);
    await new Promise(() => {});
  });
}

export function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws`);
  socket.onmessage = receive;
  socket.onclose = lose;
  // A proxy or a stopped daemon may take the connection and never answer.
  silence = setTimeout(lose, HANDSHAKE_MS);
  socket.onopen = () => {
    retryMs = 100;
    connection.state = "live";
    listenForSilence();
    attend();
    subscriptions.forEach(begin);
    become("live");
  };
}
