// actord's client for browsers. It reconnects, resumes each feed from its
// position, watches and rejoins what it did, and sends again with the same key what got no answer.

/**
 * @typedef {{ status?: number, code: string, detail: string, rejection?: string, data?: unknown }} ProblemDocument
 * @typedef {{ id: string, info: unknown }} Member
 * @typedef {{ ref?: number, type: string, key?: string, [member: string]: unknown }} Request
 * @typedef {{ url?: string, tenant: string, token?: string | (() => string | Promise<string>), onStatus?: OnStatus }} Settings
 * @typedef {(status: "open" | "waiting" | "closed", problem?: Problem) => void} OnStatus
 * @typedef {(problem: Problem) => void} OnError
 */

/**
 * A frame from the server. Its type decides which of the members it has.
 * @typedef {object} Answer
 * @property {number} ref
 * @property {"reply" | "result" | "event" | "joined" | "left" | "said"} type
 * @property {unknown} data
 * @property {unknown} result
 * @property {number} position
 * @property {number} era
 * @property {Member} member
 * @property {Member[]} members
 * @property {string} self
 */

/** @typedef {{ error: OnError } & { [Type in Answer["type"]]?: (answer: Answer) => void }} Handlers */

/**
 * The answer to a command. A query's has only `result`, `position` and `era`, and an operation's only `result`.
 * @template Result
 * @typedef {{ result: Result, position: number, era?: number, version?: number, events?: string[], replayed?: boolean }} Reply
 */

/** An error from the server. `code` is stable, and `rejection` names a handler's reason, which may come with `data`. */
export class Problem extends Error {
  /** @param {ProblemDocument} document */
  constructor({ status, code, detail, rejection, data }) {
    super(detail);
    this.name = "Problem";
    this.status = status;
    this.code = code;
    this.rejection = rejection;
    this.data = data;
  }
}

/** @param {string} code */
const passing = (code) => ["unavailable", "storage_full", "rate_limited"].includes(code);
/** @param {number} millis */
const jitter = (millis) => millis * (0.5 + Math.random() / 2);
const newKey = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");

/**
 * Integers that a number cannot hold travel as BigInt.
 * @param {string} text
 */
const parse = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && !Number.isSafeInteger(value) && context?.source && /^-?\d+$/.test(context.source) ? BigInt(context.source) : value);
/** @param {unknown} frame */
const stringify = (frame) => JSON.stringify(frame, (_, value) => (typeof value === "bigint" ? JSON.rawJSON(String(value)) : value));

const PING_MILLIS = 15000;
const SAID_BYTES = 8192;

/**
 * Connects to one tenant. `token` is a string, or a function that gives a fresh
 * one for each connection. `onStatus` gets "open", "waiting" or "closed", and a Problem if there is one.
 * @param {Settings} settings
 */
export function connect({ url = new URL(import.meta.url).origin, tenant, token, onStatus = () => {} }) {
  // No later try could mend this, and a refused socket does not say why.
  if (!/^[a-z0-9][a-z0-9_-]{0,62}$/.test(tenant ?? "")) throw new Problem({ status: 400, code: "invalid", detail: `tenant: "${tenant}" must match [a-z0-9][a-z0-9_-]{0,62}` });
  const address = `${url.replace(/\/$/, "")}/v1/tenants/${encodeURIComponent(tenant)}/socket`;
  /**
   * All that is not finished, by ref and so in the order in which it was asked.
   * @type {Map<number, Handlers & { frame: Request }>}
   */
  const asked = new Map();
  /** @type {WebSocket | undefined} */
  let socket;
  /** @type {Problem | undefined} */
  let ended;
  let timer = 0, heard = false, lastRef = 0, pause = 250;

  /** @param {Request} frame */
  const send = (frame) => socket?.readyState === WebSocket.OPEN && socket.send(stringify(frame));

  /** @type {(frame: Request, handlers: Handlers) => () => void} */
  function ask(frame, handlers) {
    if (ended) return handlers.error(ended), () => {};
    const ref = (frame.ref = ++lastRef);
    stringify(frame); // a payload that is no JSON fails now, and not at each reconnection
    asked.set(ref, { frame, ...handlers });
    send(frame);
    return () => asked.delete(ref) && send({ ref, type: "cancel" });
  }

  /**
   * The eras of the positions that the latest queries gave, so that a feed can start from such a position alone.
   * @type {Map<number, number>}
   */
  const eras = new Map();
  /** @type {(reply: { position: number, era: number }) => void} */
  function noteEra({ position, era }) {
    const [oldest] = eras.set(position, era).keys();
    if (eras.size > 100 && oldest !== undefined) eras.delete(oldest);
  }

  /** @type {<Result>(frame: Request) => Promise<Reply<Result>>} */
  const call = (frame) =>
    new Promise((resolve, error) =>
      ask(frame, {
        error,
        reply({ ref, type, ...reply }) {
          asked.delete(ref);
          if (reply.era) noteEra(reply);
          resolve(/** @type {Reply<never>} */ (/** @type {unknown} */ (reply)));
        },
      }));

  /** @type {(frame: Answer | (ProblemDocument & { ref?: number, type: "error" })) => void} */
  function receive(frame) {
    const entry = asked.get(frame.ref ?? 0);
    if (frame.type !== "error") return entry?.[frame.type]?.(frame);
    // Starting again sends all in its first order.
    if (passing(frame.code)) return drop(new Problem(frame), 1000);
    if (frame.code === "too_large" && frame.ref === undefined) {
      // Only the largest can be sure to be at fault, and it would end every connection.
      /** @param {{ frame: Request }} entry */
      const size = ({ frame }) => stringify(frame).length;
      const [largest] = [...asked.values()].sort((a, b) => size(b) - size(a));
      return largest && receive({ ...frame, ref: largest.frame.ref });
    }
    if (frame.code === "unauthorized" && typeof token === "function") return drop(new Problem(frame));
    asked.delete(frame.ref ?? 0);
    entry?.error(new Problem(frame));
  }

  async function open() {
    /** @type {string | undefined} */
    let bearer;
    try {
      bearer = await (typeof token === "function" ? token() : token);
    } catch (error) {
      return drop(/** @type {Problem} */ (error));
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

  /**
   * A browser hides why a WebSocket was refused, but not the answer to a plain request.
   * @param {string} [bearer]
   */
  async function whyRefused(bearer) {
    try {
      const response = await fetch(address, { headers: bearer ? { Authorization: `Bearer ${bearer}` } : {}, signal: AbortSignal.timeout(5000) });
      // A 400 means that the server would have taken the socket, so a proxy may be in the way.
      return new Problem(await response.json());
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

  /** @param {Problem} [problem] */
  function drop(problem, atLeast = 0) {
    if (ended) return;
    disconnect();
    timer = setTimeout(open, Math.max(jitter(pause), atLeast));
    pause = Math.min(2 * pause, 5000);
    onStatus("waiting", problem);
  }

  /** @param {Problem} [problem] */
  function close(problem) {
    ended = problem ?? new Problem({ code: "unavailable", detail: "the connection was closed" });
    disconnect();
    for (const entry of asked.values()) if (problem || entry.frame.key || entry.frame.type === "query") entry.error(ended);
    asked.clear();
    onStatus("closed", problem);
  }

  open();
  return {
    /** @type {<Result>(aggregate: string, id: string, name: string, payload?: unknown, options?: { key?: string }) => Promise<Reply<Result>>} */
    command: (aggregate, id, name, payload, { key = newKey() } = {}) => call({ type: "command", aggregate, id, name, payload, key }),
    /** @type {<Result>(name: string, payload?: unknown, options?: { key?: string }) => Promise<Reply<Result>>} */
    operation: (name, payload, { key = newKey() } = {}) => call({ type: "operation", name, payload, key }),
    /** @type {<Result>(name: string, payload?: unknown, options?: { eventual?: boolean }) => Promise<Reply<Result>>} */
    query: (name, payload, { eventual } = {}) => call({ type: "query", name, payload, eventual }),

    /**
     * Calls `onResult` with a query's result, and again whenever that changes. Returns what ends that.
     * @template Result
     * @param {string} name
     * @param {unknown} payload
     * @param {(result: Result) => void} onResult
     * @param {{ onError?: OnError }} options
     */
    watch(name, payload, onResult, { onError = console.error } = {}) {
      /** @type {string | undefined} */
      let last;
      /** @type {Request} */
      const frame = { type: "watch", name, payload };
      return ask(frame, {
        error: onError,
        result({ result, era = 0 }) {
          // By this the server knows of a delete that happens between two connections.
          frame.era = era;
          // Each new connection begins with the result as it is.
          if (last !== (last = stringify(result))) onResult(/** @type {Result} */ (result));
        },
      });
    },

    /**
     * Calls `onEvent` once for each item of a feed. Returns what ends that.
     * @template Item
     * @param {string} name
     * @param {(data: Item, position: number) => void} onEvent
     * @param {{ after?: number, era?: number, aggregate?: string, id?: string, onError?: OnError }} options
     */
    subscribe(name, onEvent, { after = 0, era = eras.get(after), aggregate, id, onError = console.error } = {}) {
      const frame = { type: "subscribe", name, after, era, aggregate, id };
      return ask(frame, { error: onError, event: ({ data, position, era }) => (Object.assign(frame, { after: position, era }), onEvent(/** @type {Item} */ (data), position)) });
    },

    /**
     * Joins a topic.
     * @param {string} name
     * @param {string} id
     * @param {object} options
     * @param {unknown} [options.payload]
     * @param {(members: Member[], self: string) => void} [options.onMembers] gets all members, and this one's id, whenever they change
     * @param {(data: unknown, member: Member) => void} [options.onMessage]
     * @param {OnError} [options.onError]
     */
    join(name, id, { payload, onMembers = () => {}, onMessage = () => {}, onError = console.error } = {}) {
      /** @type {Request} */
      const frame = { type: "join", name, id, payload };
      let members = /** @type {Member[]} */ ([]), self = "";
      /** @param {Member[]} now */
      const show = (now) => onMembers((members = now), self);
      const leave = ask(frame, {
        error: onError,
        reply: (reply) => ((self = reply.self), show(reply.members)),
        joined: ({ member }) => show([...members, member]),
        left: ({ member }) => show(members.filter((other) => other.id !== member.id)),
        said: ({ member, data }) => onMessage(data, member),
      });
      /** @param {unknown} payload */
      function say(payload) {
        if (new Blob([stringify(payload)]).size > SAID_BYTES) throw new Problem({ code: "too_large", detail: `a message's limit is ${SAID_BYTES} bytes` });
        send({ ref: frame.ref, type: "say", payload });
      }
      return { leave, say };
    },

    close: () => close(),
  };
}
