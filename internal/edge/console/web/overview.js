import { fetchText } from "./api.js";
import { bytes, card, count, h, problem, put, svg } from "./dom.js";
import { troubled } from "./tenants.js";

/**
 * @typedef {{ at: number, sums: Record<string, number>, buckets: Map<number, number> }} Sample
 * @typedef {{ title: string, tone: string, format: (n: number) => string, read: (now: Sample, before: Sample) => number }} Chart
 */

const POINTS = 60;
/**
 * Samples outlive the page, so that the charts are still there when one comes back.
 * @type {Sample[]}
 */
const samples = [];

/** Sums each metric over its labels, and the buckets of commands by their bounds. */
async function sample() {
  /** @type {Sample} */
  const taken = { at: performance.now(), sums: {}, buckets: new Map() };
  const { sums, buckets } = taken;
  for (const [, name, labels = "", text] of (await fetchText("metrics")).matchAll(/^actord_(\w+)(\{.*\})? (\S+)$/gm)) {
    sums[name] = (sums[name] ?? 0) + Number(text);
    if (name === "command_seconds_bucket") {
      const bound = Number(labels.match(/le="(.*?)"/)?.[1].replace("+Inf", "Infinity"));
      buckets.set(bound, (buckets.get(bound) ?? 0) + Number(text));
    }
  }
  if (samples.push(taken) > POINTS + 1) samples.shift();
  return taken;
}

/**
 * A restart sets the counters back.
 * @type {(name: string, now: Sample, before: Sample) => number}
 */
const growth = (name, now, before) => Math.max(now.sums[name] - before.sums[name], 0);

/** @type {(share: number, now: Sample, before: Sample) => number} */
function percentile(share, now, before) {
  const wanted = share * growth("command_seconds_count", now, before);
  let low = 0, below = 0;
  for (const [bound, total] of now.buckets) {
    const within = total - (before.buckets.get(bound) ?? 0);
    if (wanted > 0 && within >= wanted) return 1000 * (low + ((Math.min(bound, 2 * low || bound) - low) * (wanted - below)) / (within - below));
    [low, below] = [bound, within];
  }
  return 0;
}

/** @param {number} n */
const decimal = (n) => (n >= 100 ? count(n) : n.toFixed(1));
/** @type {Chart[]} */
const charts = [
  { title: "Commands per second", tone: "accent", format: count, read: (now, before) => (1000 * growth("command_seconds_count", now, before)) / (now.at - before.at) },
  { title: "Command latency, 99th percentile", tone: "violet", format: (n) => `${decimal(n)} ms`, read: (now, before) => percentile(0.99, now, before) },
  { title: "Writes per commit", tone: "good", format: decimal, read: (now, before) => growth("commit_writes_sum", now, before) / (growth("commit_writes_count", now, before) || 1) },
  { title: "Backlog", tone: "warn", format: count, read: (now) => now.sums.backlog },
  { title: "Dead letters", tone: "bad", format: count, read: (now) => now.sums.dead_letters },
];

/** @param {Chart} chart */
function chart({ title, tone, format, read }) {
  const values = samples.length > 1 ? samples.slice(1).map((now, i) => read(now, samples[i])) : [read(samples[0], { ...samples[0], at: 0 })];
  const peak = Math.max(...values), span = Math.max(values.length - 1, 10);
  const points = values.map((value, i) => [(100 * (span - values.length + 1 + i)) / span, 100 - (92 * value) / (peak || 1)]);
  return h("section.card.chart", h(".soft", title), h(".figure", format(values[values.length - 1])),
    svg(`svg.${tone}`, { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title },
      svg("polygon", { points: [[points[0][0], 100], ...points, [100, 100]].join(" ") }), svg("polyline", { points: points.join(" ") })),
    h("footer", h("span", `last ${span} s`), h("span", `peak ${format(peak)}`)));
}

export async function overview() {
  const summary = h("p.soft"), grid = h(".charts"), attention = h("div");
  if (performance.now() - (samples.at(-1)?.at ?? 0) > 5000) samples.length = 0;
  /** @type {number | undefined} */
  let letters;
  async function refresh() {
    const now = (await sample()).sums;
    put(summary, `This node has ${count(now.awake_tenants)} tenants awake, and its guests hold ${bytes(now.guest_memory_bytes)}.`);
    put(grid, charts.map(chart));
    if (letters !== now.dead_letters) put(attention, await troubled());
    letters = now.dead_letters;
  }
  await refresh();
  const timer = setInterval(() => (grid.isConnected ? refresh().catch((error) => put(summary, problem(error))) : clearInterval(timer)), 1000);
  return [h("div", h("h1", "Overview"), summary), grid, card("Tenants with dead letters", attention)];
}
