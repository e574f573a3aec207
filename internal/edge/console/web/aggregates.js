import { api, list, manifests } from "./api.js";
import { acting, brief, card, count, h, json, link, paged, problem, put, searchable, when } from "./dom.js";
import { commandForm } from "./forms.js";
/** @import { Columns } from "./dom.js" */

/** @param {string} tenant */
export async function aggregates(tenant) {
  const types = (await manifests()).flatMap((manifest) => manifest.aggregates ?? []);
  if (types.length === 0) return card("", h(".empty", "No module declares an aggregate."));
  const type = h("select", { "aria-label": "Type" }, types.map(({ name }) => h("option", name)));
  /** @type {Columns<API.Aggregate>} */
  const columns = { Id: (a) => link(a.id, "tenants", tenant, "aggregates", type.value, a.id), Version: (a) => count(a.version) };
  /** @param {string} prefix */
  const found = (prefix) => paged(columns, "None.", (last) => list(["tenants", tenant, "aggregates", type.value], { prefix, after: last?.id }, "aggregates"));
  return card("", await searchable("Id starts with", found, type));
}

/**
 * @param {string} tenant
 * @param {string} type
 * @param {string} id
 */
export async function aggregate(tenant, type, id) {
  const path = ["tenants", tenant, "aggregates", type, id], state = h("div", { id: "state" }), history = h("div");
  const version = h("input", { type: "number", min: 1, "aria-label": "Version" });
  /** @param {string | number} [at] */
  async function showState(at) {
    /** @type {API.State} */
    const found = await api(path, { query: { version: at } });
    version.value = String(found.version);
    return json(found.state);
  }
  /** @type {Columns<API.Event>} */
  const columns = {
    Version: (e) => h("button", { title: "Show the state at this version", onclick: acting(state, () => showState(e.version)) }, count(e.version)),
    Event: (e) => link(e.type, "tenants", tenant, "events", e.position),
    Payload: (e) => brief(e.payload),
    Time: (e) => when(e.time),
  };
  const refresh = () => Promise.all([
    showState().catch(problem).then((shown) => put(state, shown)),
    paged(columns, "No events.", (last) => list([...path, "history"], { before: last?.position }, "events")).then((shown) => put(history, shown)),
  ]);
  const [modules] = await Promise.all([manifests(), refresh()]);
  const declared = modules.flatMap((manifest) => manifest.aggregates ?? []).find(({ name }) => name === type);
  return h(".columns",
    h(".stack",
      card([h("span.soft", `${type} / `), id], h(".stack", state,
        h("form.row", { onsubmit: acting(state, () => showState(version.value)) }, h("span.soft", "At version"), version, h("button", "Show")))),
      declared && card("Run a command", commandForm(tenant, declared, id, refresh))),
    card("History", history));
}
