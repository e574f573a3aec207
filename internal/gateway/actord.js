// actord's client for browsers. It reconnects, resumes each feed from its
// position, rejoins rooms, and sends again with the same key what got no answer.

/** An error from the server. `code` is stable, and `rejection` names a handler's reason. */
export class Problem extends Error {
  constructor({ status, code, detail, rejection }) {
    super(detail);
    Object.assign(this, { name: "Problem", status, code, rejection });
  }
}

const passing = (code) => ["unavailable", "storage_full", "rate_limited"].includes(code);
const jitter = (millis) => millis * (0.5 + Math.random() / 2);
const newKey = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");

// Integers that a number cannot hold travel as BigInt.
const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value);
const stringify = (frame) => JSON.stringify(frame, (_, value) => (typeof value === "bigint" ? JSON.rawJSON(value) : value));

const PING_MILLIS = 15000;
const SAID_BYTES = 8192;

/**
 * Connects to one tenant. `token` is a string, or a function that gives a fresh
 * one for each connection. `onStatus` gets "open", "waiting" or "closed", and a Problem if there is one.
 */
export function connect({ url = new URL(import.meta.url).origin, tenant, token, onStatus = () => {} }) {
  // No later try could mend this, and a refused socket does not say why.
  if (!/^[a-z0-9][a-z0-9_-]{0,62}$/.test(tenant ?? "")) throw new Problem({ status: 400, code: "invalid", detail: `tenant: "${tenant}" is no valid name` });
  const address = `${url.replace(/\/$/, "")}/v1/tenants/${encodeURIComponent(tenant)}/socket`;
  // All that is not finished, by ref and so in the order in which it was asked.
  const asked = new Map();
  let socket, ended, timer, heard, lastRef = 0, pause = 250;

  const send = (frame) => socket?.readyState === WebSocket.OPEN && socket.send(stringify(frame));

  function ask(frame, handlers) {
    if (ended) return handlers.error(ended), () => {};
    const ref = (frame.ref = ++lastRef);
    stringify(frame); // a payload that is no JSON fails now, and not at each reconnection
    asked.set(ref, { frame, ...handlers });
    send(frame);
    return () => asked.delete(ref) && send({ ref, type: "cancel" });
  }

  const call = (frame) =>
    new Promise((resolve, error) =>
      ask(frame, {
        error,
        reply({ ref, type, ...reply }) {
          asked.delete(ref);
          resolve(reply);
        },
      }));

  function receive(frame) {
    const entry = asked.get(frame.ref);
    if (frame.type !== "error") return entry?.[frame.type]?.(frame);
    // Starting again sends all in its first order.
    if (passing(frame.code)) return drop(new Problem(frame), 1000);
    if (frame.code === "too_large" && frame.ref === undefined) {
      // Only the largest can be sure to be at fault, and it would end every connection.
      const size = ({ frame }) => stringify(frame).length;
      const [largest] = [...asked.values()].sort((a, b) => size(b) - size(a));
      return largest && receive({ ...frame, ref: largest.frame.ref });
    }
    if (frame.code === "unauthorized" && typeof token === "function") return drop(new Problem(frame));
    if (asked.delete(frame.ref)) entry.error(new Problem(frame));
  }

  async function open() {
    let bearer;
    try {
      bearer = await (typeof token === "function" ? token() : token);
    } catch (error) {
      return drop(error);
    }
    if (ended) return;
    let opened = false;
    socket = new WebSocket(address.replace(/^http/, "ws"), bearer ? ["actord.v1", `bearer.${bearer}`] : ["actord.v1"]);
    socket.onopen = () => {
      opened = heard = true;
      timer = setInterval(() => (heard ? ((heard = false), send({ ref: 0, type: "ping" })) : drop()), PING_MILLIS);
      for (const { frame } of asked.values()) send(frame);
      onStatus("open");
    };
    socket.onmessage = ({ data }) => {
      const frame = parse(data);
      if (frame.type !== "error") pause = 250;
      heard = true;
      receive(frame);
    };
    socket.onclose = async () => {
      const problem = opened ? undefined : await whyRefused(bearer);
      const final = problem?.code === "forbidden" || (problem?.code === "unauthorized" && typeof token !== "function");
      if (final) close(problem);
      else drop(problem);
    };
  }

  // A browser hides why a WebSocket was refused, but not the answer to a plain request.
  async function whyRefused(bearer) {
    try {
      const response = await fetch(address, { headers: bearer ? { Authorization: `Bearer ${bearer}` } : {}, signal: AbortSignal.timeout(5000) });
      return response.status === 400 ? undefined : new Problem(await response.json());
    } catch {
      return undefined;
    }
  }

  function disconnect() {
    clearInterval(timer);
    if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
    socket?.close();
    socket = undefined;
  }

  function drop(problem, atLeast = 0) {
    if (ended) return;
    disconnect();
    timer = setTimeout(open, Math.max(jitter(pause), atLeast));
    pause = Math.min(2 * pause, 5000);
    onStatus("waiting", problem);
  }

  function close(problem) {
    ended = problem ?? new Problem({ code: "unavailable", detail: "the connection was closed" });
    disconnect();
    for (const entry of asked.values()) if (problem || entry.frame.key || entry.frame.type === "query") entry.error(ended);
    asked.clear();
    onStatus("closed", problem);
  }

  open();
  return {
    command: (aggregate, id, name, payload, { key = newKey() } = {}) => call({ type: "command", aggregate, id, name, payload, key }),
    operation: (name, payload, { key = newKey() } = {}) => call({ type: "operation", name, payload, key }),
    query: (name, payload, { eventual } = {}) => call({ type: "query", name, payload, eventual }),

    /** Calls `onEvent(data, position)` once for each item of a feed. Returns what ends that. */
    subscribe(name, onEvent, { after = 0, aggregate, id, onError = console.error } = {}) {
      const frame = { type: "subscribe", name, after, aggregate, id };
      return ask(frame, { error: onError, event: ({ data, position, era }) => (Object.assign(frame, { after: position, era }), onEvent(data, position)) });
    },

    /** Joins a topic. `onMembers` gets all members, and this one's id, whenever they change. */
    join(name, id, { payload, onMembers = () => {}, onMessage = () => {}, onError = console.error } = {}) {
      const frame = { type: "join", name, id, payload };
      let members = [], self;
      const show = (now) => onMembers((members = now), self);
      const leave = ask(frame, {
        error: onError,
        reply: (reply) => ((self = reply.self), show(reply.members)),
        joined: ({ member }) => show([...members, member]),
        left: ({ member }) => show(members.filter((other) => other.id !== member.id)),
        said: ({ member, data }) => onMessage(data, member),
      });
      function say(payload) {
        if (new Blob([stringify(payload)]).size > SAID_BYTES) throw new Problem({ code: "too_large", detail: `a message's limit is ${SAID_BYTES} bytes` });
        send({ ref: frame.ref, type: "say", payload });
      }
      return { leave, say };
    },

    close: () => close(),
  };
}
