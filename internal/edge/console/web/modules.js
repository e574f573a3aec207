import { revisions, unlessMissing } from "./api.js";
import { diagram } from "./diagram.js";
import { badge, bytes, card, count, h, table, when } from "./dom.js";
/** @import { Columns, Content } from "./dom.js" */

export async function modules() {
  const deployed = await revisions();
  if (deployed.length === 0) return [h("h1", "Modules"), card("", h(".empty", "Nothing is deployed. Run ", h("code", "actord deploy DIR"), "."))];
  const all = await Promise.all(deployed.map(({ name }) => revisions(name)));
  /** @type {Columns<API.Module>} */
  const columns = {
    Module: (m) => (m.active ? h("b", m.name) : h("span.soft", m.name)),
    Revision: (m) => [m.revision, " ", m.active && badge("deployed", "good")],
    Hash: (m) => h("code.soft", m.hash.slice(0, 12)),
    Size: (m) => bytes(m.bytes),
    Time: (m) => when(m.deployed),
  };
  return [h("h1", "Modules"), card("The app", diagram(deployed.map((m) => m.manifest))), card("Revisions", table(columns, all.flat()))];
}

export async function nodes() {
  /** @type {API.Cluster | undefined} */
  const cluster = await unlessMissing(["cluster"]);
  if (!cluster) return [h("h1", "Nodes"), card("", h(".empty", "This server runs alone. ", h("code", "actord serve --cluster"), " makes it one of several."))];
  /** @type {(names: string[], tone: string, text: string) => Content} */
  const servers = (names, tone, text) => names.length > 0 && h(`p.${tone}`, `${text}: ${names.join(", ")}.`);
  return [
    h("h1", "Nodes"),
    card("", table({
      Node: (n) => [h("b", n.name), n.self && h("span.soft", " (this one)")],
      State: (n) => (n.leaving ? badge("leaving", "warn") : badge("serving", "good")),
      "App revision": (n) => n.revision,
      "Awake tenants": (n) => count(n.awake),
    }, cluster.nodes)),
    card("The log", h(".stack", h("p", `${bytes(cluster.log_bytes)}, replicas: ${cluster.replicas}.`),
      servers(cluster.lagging, "bad", "Behind or down"), servers(cluster.unverified, "warn", "Not known to sync before they acknowledge"))),
  ];
}
