import { list, unlessMissing } from "./api.js";
import { PAGE, badge, brief, card, count, h, json, link, paged, when } from "./dom.js";
/** @import { Columns, Content } from "./dom.js" */

const MAX_TENANTS = 50;

/** @typedef {API.Event & { tenant: string }} TenantEvent */

/** @type {(tenant: string, type: string, id: string) => HTMLElement} */
export const streamLink = (tenant, type, id) => link(`${type}/${id}`, "tenants", tenant, "aggregates", type, id);
/** @param {API.Caller} caller */
const caller = ({ role, subject, tenant }) => [subject ?? role, tenant && ` in ${tenant}`];

/**
 * @param {string} tenant
 * @param {API.Status} status
 */
export async function events(tenant, status) {
  /** @type {Columns<API.Event>} */
  const columns = {
    Position: (e) => count(e.position),
    Event: (e) => link(e.type, "tenants", tenant, "events", e.position),
    Stream: (e) => streamLink(tenant, e.aggregate, e.aggregate_id),
    Payload: (e) => brief(e.payload),
    By: (e) => caller(e.caller),
    Time: (e) => when(e.time),
  };
  /** @type {(last?: API.Event) => Promise<API.Event[]>} */
  async function older(last) {
    const end = last ? last.position - 1 : status.position, after = Math.max(end - PAGE, 0);
    /** @type {API.Event[]} */
    const page = end > 0 ? await list(["tenants", tenant, "events"], { after, era: status.era, limit: end - after }) : [];
    return page.reverse();
  }
  return card("", await paged(columns, "No events.", older));
}

/**
 * Gathers a chain from every tenant that it has touched, by the events' ids.
 * @param {string} first
 * @param {API.Event} chosen
 */
async function gather(first, chosen) {
  const found = new Map([[chosen.id, { ...chosen, tenant: first }]]), asked = new Set([first]);
  /** @param {string} tenant */
  async function ask(tenant) {
    /** @type {API.Chain | undefined} */
    const part = await unlessMissing(["tenants", tenant, "chains", chosen.correlation_id]);
    if (!part) return;
    for (const event of part.events) found.set(event.id, { ...event, tenant });
    await Promise.all(part.tenants.filter((other) => !asked.has(other) && asked.size < MAX_TENANTS && asked.add(other)).map(ask));
  }
  await ask(first);
  return found;
}

/**
 * @param {string} tenant
 * @param {string} position
 */
export async function chain(tenant, position) {
  /** @type {API.Event[]} */
  const [chosen] = await list(["tenants", tenant, "events"], { after: Number(position) - 1, era: "*", limit: 1 });
  if (!chosen) return card("", h(".empty", "There is no such event."));
  const found = await gather(tenant, chosen);
  const inOrder = [...found.values()].sort((a, b) => Date.parse(a.time) - Date.parse(b.time) || a.position - b.position);
  const effects = Map.groupBy(inOrder, (e) => (found.has(e.causation_id) ? e.causation_id : ""));
  /** @type {(e: TenantEvent) => Content} */
  const node = (e) => h("li",
    h(e.id === chosen.id ? ".chosen" : "div",
      h(".row", h("b", link(e.type, "tenants", e.tenant, "events", e.position)), streamLink(e.tenant, e.aggregate, e.aggregate_id),
        badge(e.tenant, e.tenant === tenant ? "soft" : "violet"), h("span.soft", "by ", caller(e.caller)), when(e.time),
        e.causation_id && !found.has(e.causation_id) && badge("from an operation, timer or deadline")),
      brief(e.payload)),
    effects.has(e.id) && h("ul", effects.get(e.id)?.map(node)));
  return h(".columns", card(`Event ${count(chosen.position)}`, json(chosen)), card("What caused it, and what it caused", h("ul.tree", effects.get("")?.map(node))));
}
