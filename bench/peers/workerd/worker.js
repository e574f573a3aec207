// The bank and the shop, each as a Durable Object per tenant, behind the same routes as actord's.
import { DurableObject } from "cloudflare:workers";

/**
 * @typedef {{ TOKEN: string, TENANTS: DurableObjectNamespace<Tenant>, SHOPS: DurableObjectNamespace<Shop> }} Env
 * @typedef {{ status: number, body: string }} Reply
 * @typedef {{ balance: number, version: number }} Wallet
 * @typedef {{ seq: number, sender: string, tenant: string, wallet: string, amount: number }} Send
 */

const DAY = 24 * 60 * 60 * 1000;
/** @type {(status: number, code: string) => Reply} */
const problem = (status, code) => ({ status, body: JSON.stringify({ code }) });
/** @type {(value: object) => Reply} */
const ok = (value) => ({ status: 200, body: JSON.stringify(value) });

/** @type {ExportedHandler<Env>} */
export default {
  async fetch(request, env) {
    if (request.headers.get("Authorization") !== `Bearer ${env.TOKEN}`) {
      return new Response(null, { status: 401 });
    }
    const url = new URL(request.url);
    const [, , , tenant, section, type, id, command] = url.pathname.split("/");
    if (!tenant) return new Response("{}");
    const shard = () => env.TENANTS.getByName(tenant);
    if (section === "socket") return shard().fetch(request);
    let reply;
    if (section === "operations") {
      reply = await env.SHOPS.getByName(tenant).buy(await request.text(), request.headers.get("Idempotency-Key"));
    } else if (type === "sold") {
      reply = await env.SHOPS.getByName(tenant).sold();
    } else if (command) {
      reply = await shard().run(tenant, type, id, command, await request.text(), request.headers.get("Idempotency-Key"));
    } else if (section === "queries") {
      reply = await shard().balance(url.searchParams.get("id"));
    } else {
      reply = await (id ? shard().state(type, id) : shard().status());
    }
    return new Response(reply.body, { status: reply.status, headers: { "Content-Type": "application/json" } });
  },
};

/**
 * No method awaits between its writes, so each is one transaction, and the
 * output gate holds its reply until that is synced.
 * @extends {DurableObject<Env>}
 */
export class Tenant extends DurableObject {
  /**
   * @param {DurableObjectState} ctx
   * @param {Env} env
   */
  constructor(ctx, env) {
    super(ctx, env);
    this.sql = ctx.storage.sql;
    this.sql.exec(`
      CREATE TABLE IF NOT EXISTS wallets (id TEXT PRIMARY KEY, balance INTEGER, version INTEGER) WITHOUT ROWID;
      CREATE TABLE IF NOT EXISTS boards (id TEXT PRIMARY KEY, state TEXT, version INTEGER) WITHOUT ROWID;
      CREATE TABLE IF NOT EXISTS events (position INTEGER PRIMARY KEY, stream TEXT, type TEXT, payload TEXT, time INTEGER);
      CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, request TEXT, reply TEXT, expires INTEGER) WITHOUT ROWID;
      CREATE TABLE IF NOT EXISTS outbox (seq INTEGER PRIMARY KEY AUTOINCREMENT, sender TEXT, tenant TEXT, wallet TEXT, amount INTEGER);
      CREATE TABLE IF NOT EXISTS inbox (sender TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID;`);
  }

  /**
   * @template {Record<string, SqlStorageValue>} Row
   * @param {string} query
   * @param {SqlStorageValue[]} args
   * @returns {Row[]}
   */
  rows(query, ...args) {
    return /** @type {Row[]} */ (this.sql.exec(query, ...args).toArray());
  }

  // Sockets use the hibernation API.
  fetch() {
    const [client, server] = Object.values(new WebSocketPair());
    this.ctx.acceptWebSocket(server);
    return new Response(null, { status: 101, webSocket: client });
  }

  /** @param {WebSocket} socket */
  webSocketMessage(socket) {
    socket.send('{"ref":1,"type":"reply"}');
  }

  /** @type {(tenant: string, type: string, id: string, command: string, text: string, key: string | null) => Reply} */
  run(tenant, type, id, command, text, key) {
    const identity = `${type}/${id}/${command}/${key}`;
    /** @type {{ request: string, reply: string }[]} */
    const [first] = this.rows("SELECT request, reply FROM replies WHERE key = ?", identity);
    if (first) return first.request === text ? { status: 200, body: first.reply } : problem(422, "key_reused");
    const payload = JSON.parse(text);
    const reply = type === "board" ? this.post(id, payload) : this.bank(tenant, id, command, payload);
    if (reply.status === 200) {
      this.sql.exec("INSERT INTO replies VALUES (?, ?, ?, ?)", identity, text, reply.body, Date.now() + DAY);
    }
    return reply;
  }

  /** @type {(tenant: string, id: string, command: string, payload: { amount: number, to: string, tenant?: string }) => Reply} */
  bank(tenant, id, command, payload) {
    const { amount, to } = payload;
    if (!Number.isSafeInteger(amount) || amount <= 0) return problem(400, "invalid");
    if (command === "deposit") {
      const { balance, version } = this.move(id, amount, "Deposited", payload);
      return ok({ version, events: ["Deposited"], result: { balance } });
    }
    if (this.wallet(id).balance < amount) return problem(409, "rejected");
    const { version } = this.move(id, -amount, "Sent", payload);
    if (payload.tenant) {
      this.sql.exec("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?)", tenant, payload.tenant, to, amount);
      this.arm();
    } else {
      this.move(to, amount, "Deposited", { amount }); // within one object a transfer needs no second step
    }
    return ok({ version, events: ["Sent"], result: null });
  }

  /** @type {(id: string, change: number, type: string, payload: object) => Wallet} */
  move(id, change, type, payload) {
    this.record(id, type, payload);
    return /** @type {Wallet} */ (this.sql.exec(`INSERT INTO wallets VALUES (?, ?, 1) ON CONFLICT DO UPDATE
      SET balance = balance + excluded.balance, version = version + 1 RETURNING balance, version`, id, change).one());
  }

  /** @type {(stream: string, type: string, payload: object) => void} */
  record(stream, type, payload) {
    this.sql.exec("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", stream, type, JSON.stringify(payload), Date.now());
  }

  /** @type {(id: string, payload: { author?: { name?: string }, text?: string, tags: string[] }) => Reply} */
  post(id, { author, text, tags }) {
    if (!author?.name || !text) return problem(400, "invalid");
    const row = this.board(id);
    const board = row ? JSON.parse(row.state) : { posts: 0, recent: [], tags: {} };
    board.posts++;
    board.recent = [...board.recent, { author, text }].slice(-3);
    this.record(id, "Posted", { author, text });
    for (const tag of tags) {
      board.tags[tag] = (board.tags[tag] ?? 0) + 1;
      this.record(id, "Tagged", { tag });
    }
    const version = (row?.version ?? 0) + 1 + tags.length;
    this.sql.exec("INSERT OR REPLACE INTO boards VALUES (?, ?, ?)", id, JSON.stringify(board), version);
    const sockets = this.ctx.getWebSockets();
    const frame = sockets.length > 0 ? JSON.stringify({ ref: 1, type: "event", position: version, data: { author, text } }) : "";
    for (const socket of sockets) socket.send(frame);
    return ok({ version, events: ["Posted", ...tags.map(() => "Tagged")], result: { posts: board.posts } });
  }

  arm() {
    if (!this.armed) this.ctx.storage.setAlarm(Date.now());
    this.armed = true;
  }

  // The alarm hands each tenant all that waits for it in one call.
  async alarm() {
    /** @type {Send[]} */
    let rows;
    while ((rows = this.rows("SELECT * FROM outbox ORDER BY seq LIMIT 1000")).length > 0) {
      const byTenant = Map.groupBy(rows, (row) => row.tenant);
      await Promise.all([...byTenant].map(([tenant, sends]) => this.env.TENANTS.getByName(tenant).receive(sends)));
      this.sql.exec("DELETE FROM outbox WHERE seq <= ?", rows[rows.length - 1].seq);
    }
    this.armed = false;
  }

  /** @param {Send[]} sends */
  receive(sends) {
    const { sender } = sends[0];
    const seen = Number(this.rows("SELECT seq FROM inbox WHERE sender = ?", sender)[0]?.seq ?? 0);
    for (const { seq, wallet, amount } of sends) {
      if (seq > seen) this.move(wallet, amount, "Deposited", { amount });
    }
    this.sql.exec("INSERT OR REPLACE INTO inbox VALUES (?, ?)", sender, Math.max(seen, sends[sends.length - 1].seq));
  }

  /** @param {string | null} id */
  wallet(id) {
    /** @type {Wallet[]} */
    const [row] = this.rows("SELECT balance, version FROM wallets WHERE id = ?", id);
    return row ?? { balance: 0, version: 0 };
  }

  /** @param {string} id */
  board(id) {
    /** @type {{ state: string, version: number }[]} */
    const rows = this.rows("SELECT state, version FROM boards WHERE id = ?", id);
    return rows.at(0);
  }

  /** @param {string | null} id */
  balance(id) {
    return ok({ result: { balance: this.wallet(id).balance } });
  }

  /** @type {(type: string, id: string) => Reply} */
  state(type, id) {
    if (type === "board") {
      const row = this.board(id);
      return row ? ok({ version: row.version, state: JSON.parse(row.state) }) : problem(404, "not_found");
    }
    const { balance, version } = this.wallet(id);
    return version ? ok({ version, state: { balance } }) : problem(404, "not_found");
  }

  status() {
    return ok({ pending: this.sql.exec("SELECT count(*) AS n FROM outbox").one().n });
  }
}

/** @extends {DurableObject<Env>} */
export class Shop extends DurableObject {
  /**
   * @param {DurableObjectState} ctx
   * @param {Env} env
   */
  constructor(ctx, env) {
    super(ctx, env);
    this.sql = ctx.storage.sql;
    this.sql.exec(`
      CREATE TABLE IF NOT EXISTS items (id TEXT PRIMARY KEY, sold INTEGER NOT NULL) WITHOUT ROWID;
      CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, item TEXT NOT NULL, quantity INTEGER NOT NULL, time INTEGER NOT NULL);
      CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, request TEXT, reply TEXT, expires INTEGER) WITHOUT ROWID;`);
  }

  /** @type {(text: string, key: string | null) => Reply} */
  buy(text, key) {
    const [first] = this.sql.exec("SELECT request, reply FROM replies WHERE key = ?", key).toArray();
    if (first) return first.request === text ? { status: 200, body: String(first.reply) } : problem(422, "key_reused");
    const { item, quantity } = JSON.parse(text);
    if (typeof item !== "string" || !Number.isSafeInteger(quantity)) return problem(400, "invalid");
    const sold = Number(this.sql.exec("SELECT sold FROM items WHERE id = ?", item).toArray()[0]?.sold ?? 0) + quantity;
    if (sold > 2 ** 40) return problem(409, "rejected");
    this.sql.exec("INSERT INTO items VALUES (?, ?) ON CONFLICT DO UPDATE SET sold = sold + excluded.sold", item, quantity);
    this.sql.exec("INSERT INTO orders VALUES (NULL, ?, ?, ?)", item, quantity, Date.now());
    const reply = ok({ result: { sold } });
    this.sql.exec("INSERT INTO replies VALUES (?, ?, ?, ?)", key, text, reply.body, Date.now() + DAY);
    return reply;
  }

  sold() {
    return ok({ result: this.sql.exec("SELECT sum(sold) AS sold FROM items").one() });
  }
}
