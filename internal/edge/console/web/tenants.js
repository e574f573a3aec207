import { aggregate, aggregates } from "./aggregates.js";
import { api, list } from "./api.js";
import { badge, bytes, card, count, h, link, paged, route, searchable } from "./dom.js";
import { chain, events } from "./events.js";
import { run } from "./forms.js";
import { tables } from "./tables.js";
import { letter, letterList, models, processes, retries, timers } from "./work.js";
/** @import { Columns, Content } from "./dom.js" */

export async function tenants() {
  /** @type {Columns<API.Tenant>} */
  const columns = {
    Tenant: (t) => link(t.name, "tenants", t.name),
    State: (t) => (t.awake ? badge("awake", "good") : badge("asleep")),
    Size: (t) => bytes(t.bytes),
    Node: (t) => t.node ?? h("span.soft", "this one"),
  };
  /** @param {string} containing */
  const found = (containing) => paged(columns, "No tenants. One comes into being with its first write.", (last) => list(["tenants"], { containing, after: last?.name }));
  return [h("h1", "Tenants"), card("", await searchable("Search by name", found))];
}

export function troubled() {
  /** @type {Columns<API.Troubled>} */
  const columns = { Tenant: (t) => link(t.name, "tenants", t.name, "letters"), "Open letters": (t) => badge(count(t.letters), "bad") };
  return paged(columns, "None. Work that is given up shows here.", (last) => list(["letters"], { after: last?.name }, "tenants"));
}

export const letters = async () => [h("h1", "Dead letters"), card("", await troubled())];

/**
 * Each tab has a title, a list, and perhaps a page for one item.
 * @type {Record<string, [string, (tenant: string, status: API.Status) => Promise<Content>, ((tenant: string, ...item: string[]) => Promise<Content>)?]>}
 */
const tabs = {
  aggregates: ["Aggregates", aggregates, aggregate],
  events: ["Events", events, chain],
  processes: ["Processes", processes],
  timers: ["Timers", timers],
  retries: ["Retries", retries],
  letters: ["Dead letters", letterList, letter],
  tables: ["Tables", tables],
  models: ["Read models", models],
  run: ["Run", run],
};

/**
 * @param {string} name
 * @param {string} tab
 * @param {string[]} item
 */
export async function tenant(name, tab = "aggregates", ...item) {
  /** @type {API.Status} */
  const status = await api(["tenants", name]);
  const [, all, one] = Object.hasOwn(tabs, tab) ? tabs[tab] : tabs.aggregates;
  /** @type {(title: string, value: number, to: string, tone?: string) => Content} */
  const figure = (title, value, to, tone) =>
    h("a.card", { href: route("tenants", name, to) }, h(".soft", title), h(`.figure${value && tone ? `.${tone}` : ""}`, count(value)));
  return [
    h("h1", link("Tenants / ", "tenants"), name),
    h(".figures", figure("Events", status.position, "events"), figure("Pending", status.pending, "retries"), figure("Failing", status.failing, "retries", "warn"),
      figure("Timers", status.timers, "timers"), figure("Dead letters", status.letters, "letters", "bad")),
    status.timers_rejected + status.timers_given_up > 0
      ? h("p.soft", `Runs of timers: ${count(status.timers_rejected)} rejected, ${count(status.timers_given_up)} given up.`) : "",
    status.ahead_seconds ? h("p.problem", `The clock was set back. New events keep the time of the last one, which is ${count(status.ahead_seconds)} s ahead.`) : "",
    h(".tabs", Object.entries(tabs).map(([key, [title]]) => h("a", { href: route("tenants", name, key), "aria-current": key === tab && "page" }, title))),
    await (one && item.length > 0 ? one(name, ...item) : all(name, status)),
  ];
}
