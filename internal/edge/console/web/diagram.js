import { svg } from "./dom.js";

const WIDTH = 190, GAP = 75, HEIGHT = 26, STEP = 33;
const LETTERS = 17;

/** @typedef {{ x: number, y: number, row: number }} Place */

/**
 * Draws commands, their aggregates, those aggregates' events, and all that follows each event.
 * @param {API.Manifest[]} manifests
 */
export function diagram(manifests) {
  const boxes = /** @type {Element[]} */ ([]), edges = /** @type {Element[]} */ ([]);
  /** @type {Map<string, Place>} */
  const events = new Map();
  /** @type {<Member extends Exclude<keyof API.Manifest, "tables">>(member: Member) => Required<API.Manifest>[Member][number][]} */
  const all = (member) => manifests.flatMap((manifest) => [...(manifest[member] ?? [])]);
  /** @type {(column: number, row: number, name: string, kind: string, tone: string) => Place} */
  function box(column, row, name, kind, tone) {
    const placed = { x: 1 + column * (WIDTH + GAP), y: 1 + row * STEP, row };
    boxes.push(svg(`g.${tone}`, { transform: `translate(${placed.x} ${placed.y})` }, svg("title", `${kind} ${name}`),
      svg("rect", { width: WIDTH, height: HEIGHT, rx: 6 }),
      svg("text", { x: 10, y: 17 }, name.length > LETTERS ? name.slice(0, LETTERS - 1) + "…" : name), svg("text.kind", { x: WIDTH - 8, y: 17 }, kind)));
    return placed;
  }
  /** @type {(from: Place, to: Place) => void} */
  function edge(from, to) {
    const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2], middle = (x1 + x2) / 2;
    edges.push(svg("path", { d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}` }));
  }

  let top = 0;
  for (const { name, commands = [], events: emitted = [] } of all("aggregates")) {
    const rows = Math.max(commands.length, emitted.length, 1);
    /** @type {(i: number, items: unknown[]) => number} */
    const centred = (i, items) => top + (rows - items.length) / 2 + i;
    const aggregate = box(1, top + (rows - 1) / 2, name, "aggregate", "violet");
    commands.forEach((command, i) => edge(box(0, centred(i, commands), command.name, command.access ?? "command", "accent"), aggregate));
    emitted.forEach((event, i) => {
      const placed = box(2, centred(i, emitted), event.name, "event", "warn");
      events.set(`${name}.${event.name}`, placed);
      edge(aggregate, placed);
    });
    top += rows + 0.5;
  }
  for (const { tables } of manifests) {
    if (!tables) continue;
    const { transactions = [], queries = [] } = tables, rows = Math.max(transactions.length, queries.length, 1);
    const middle = box(1, top + (rows - 1) / 2, "tables", "SQL", "violet");
    transactions.forEach(({ name }, i) => edge(box(0, top + (rows - transactions.length) / 2 + i, name, "transaction", "accent"), middle));
    queries.forEach(({ name }, i) => edge(middle, box(2, top + (rows - queries.length) / 2 + i, name, "query", "good")));
    top += rows + 0.5;
  }
  for (const [member, kind] of /** @type {const} */ ([["operations", "operation"], ["hooks", "webhook"], ["rooms", "room"]])) {
    for (const { name } of all(member)) box(0, top++, name, kind, "accent");
  }

  // Each follower sits as near to its events as those above it allow.
  const kinds = /** @type {const} */ ([["policies", "policy"], ["processes", "process"], ["read_models", "read model"], ["feeds", "feed"]]);
  const followers = kinds.flatMap(([member, kind]) =>
    all(member).map(({ name, on }) => {
      const sources = on.flatMap(({ aggregate, event }) => events.get(`${aggregate}.${event}`) ?? []);
      return { name, kind, sources, row: sources.reduce((sum, source) => sum + source.row / sources.length, 0) };
    }));
  let free = 0;
  for (const { name, kind, sources, row } of followers.sort((a, b) => a.row - b.row)) {
    const follower = box(3, Math.max(row, free), name, kind, "good");
    for (const source of sources) edge(source, follower);
    free = follower.row + 1;
  }
  return svg("svg.diagram", { viewBox: `0 0 ${4 * WIDTH + 3 * GAP + 2} ${Math.max(top, free) * STEP}`, role: "img", "aria-label": "The app" }, edges, boxes);
}
