import { api, list } from "./api.js";
import { acting, badge, brief, card, count, h, json, link, paged, searchable, table, when } from "./dom.js";
import { streamLink } from "./events.js";
/** @import { Columns, Content } from "./dom.js" */

/** @type {Record<string, string>} */
const tones = { running: "accent", completed: "good", failed: "bad", timed_out: "warn", open: "bad", retried: "good" };
/** @param {string} text */
const status = (text) => badge(text.replace("_", " "), tones[text]);
const reload = () => dispatchEvent(new Event("hashchange"));

/**
 * A button that changes something, and then shows the page anew.
 * @param {string} label
 * @param {string} question
 * @param {() => Promise<unknown>} change
 */
function action(label, question, change, tone = "") {
  const note = h("span");
  return [h(`button${tone}`, label, { onclick: acting(note, async () => void ((!question || confirm(question)) && (await change(), reload()))) }), note];
}

/** @type {(tenant: string, work: API.Work) => Content} */
const trigger = (tenant, { trigger: t, instance }) => [
  t.position ? link(t.name, "tenants", tenant, "events", t.position) : t.name, " ",
  t.aggregate && t.aggregate_id ? streamLink(t.tenant ?? tenant, t.aggregate, t.aggregate_id) : instance,
];

/** @param {string} tenant */
export async function processes(tenant) {
  const filter = h("select", { "aria-label": "Status" }, h("option", { value: "" }, "any status"),
    ["running", "failed", "completed", "timed_out", "discarded"].map((name) => h("option", name)));
  /** @type {Columns<API.Instance>} */
  const columns = {
    Instance: (i) => streamLink(tenant, i.process, i.id),
    Status: (i) => (i.letter ? link(status(i.status), "tenants", tenant, "letters", i.letter) : status(i.status)),
    Deadlines: (i) => [...(i.deadlines ?? []), ...(i.timeout_at ? [{ name: "timeout", at: i.timeout_at }] : [])].map((d) => h("div", d.name, " ", when(d.at))),
    State: (i) => brief(i.state),
    Started: (i) => when(i.started),
  };
  /** @param {string} process */
  const found = (process) => paged(columns, "No instances.", (last) =>
    list(["tenants", tenant, "processes"], { process, status: filter.value, after: last && `${last.process}/${last.id}` }));
  return card("", await searchable("Process", found, filter));
}

/** @param {string} tenant */
export const timers = async (tenant) => card("", await paged(/** @type {Columns<API.Timer>} */ ({
  Due: (t) => [when(t.due), t.cron && h("div", h("code", t.cron))],
  Command: (t) => [t.command, " ", t.aggregate && streamLink(tenant, t.aggregate, t.aggregate_id)],
  Payload: (t) => brief(t.payload),
  "Or else": ({ or_else: f }) => f && [f.command, " ", f.aggregate && streamLink(tenant, f.aggregate, f.aggregate_id)],
  Attempts: (t) => (t.retry?.attempts ? `up to ${count(t.retry.attempts)}` : ""),
  Id: (t) => h("code.soft", t.id),
  "": (t) => action("Cancel", "Cancel this timer?", () => api(["tenants", tenant, "timers", t.id], { method: "DELETE" })),
}), "No timers.", (last) => list(["tenants", tenant, "timers"], { after: last?.id })));

/** @param {string} tenant */
export const retries = async (tenant) => card("", await paged(/** @type {Columns<API.Retry>} */ ({
  Handler: (r) => [r.handler, " ", r.stuck && badge("stuck", "warn")],
  Trigger: (r) => trigger(tenant, r),
  "Last error": (r) => h("span.problem", r.error),
  Attempts: (r) => count(r.attempts),
  Next: (r) => when(r.due),
}), "Nothing is waiting to run again.", (last) => list(["tenants", tenant, "retries"], { after: last?.id })));

/** @type {(tenant: string, letter: API.Letter) => Content} */
const settle = (tenant, l) => l.status === "open" && h(".row",
  action("Retry", "", () => api(["tenants", tenant, "letters", l.id, "retry"], { method: "POST" }), ".primary"),
  l.instance && action("Skip", "Pass over this step, and let its instance go on?", () => api(["tenants", tenant, "letters", l.id, "skip"], { method: "POST" })),
  action("Discard", "Drop this work for good?", () => api(["tenants", tenant, "letters", l.id, "discard"], { method: "POST" })));

/** @param {string} tenant */
export async function letterList(tenant) {
  const filter = h("select", { "aria-label": "Status" }, ["open", "retried", "skipped", "discarded"].map((name) => h("option", name)));
  /** @type {Columns<API.Letter>} */
  const columns = {
    Handler: (l) => link(l.handler, "tenants", tenant, "letters", l.id),
    Trigger: (l) => trigger(tenant, l),
    Error: (l) => h("span.problem", l.error.slice(0, 300)),
    Attempts: (l) => count(l.attempts),
    Reason: (l) => [l.reason, l.parked ? h(".soft", `${count(l.parked)} parked`) : ""],
    Time: (l) => when(l.time),
    "": (l) => settle(tenant, l),
  };
  /** @param {string} error */
  const found = (error) => paged(columns, "No letters.", (last) => list(["tenants", tenant, "letters"], { error, status: filter.value, after: last?.id }));
  return card("", await searchable("Error contains", found, filter));
}

/**
 * @param {string} tenant
 * @param {string} id
 */
export async function letter(tenant, id) {
  /** @type {API.Letter} */
  const l = await api(["tenants", tenant, "letters", id]);
  return h(".columns",
    card("Trigger", h(".stack", h("p", trigger(tenant, l)), l.trigger.payload !== undefined && json(l.trigger.payload))),
    card([`${l.kind} ${l.handler} `, status(l.status)], h(".stack",
      h("p.problem", l.error), h("p.soft", `Given up at attempt ${l.attempts}, `, when(l.time)), l.stack && h("pre", l.stack), settle(tenant, l))));
}

/** @param {string} tenant */
export const models = async (tenant) => card("", table({
  Model: (m) => m.name,
  State: (m) => (m.stuck ? badge("stuck", "bad") : m.building ? badge(`building, ${Math.floor((100 * (m.built ?? 0)) / (m.head || 1))}%`, "warn") : badge("live", "good")),
  "Events behind": (m) => count(m.head - m.position),
  Error: (m) => h("span.problem", m.error),
  "": (m) => action("Rebuild", "Build it anew from the first event?", () => api(["tenants", tenant, "models", m.name, "rebuild"], { method: "POST" })),
}, /** @type {{ models: API.ReadModel[] }} */ (await api(["tenants", tenant, "models"])).models, "No module declares a read model."));
