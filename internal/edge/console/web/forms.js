import { api, manifests } from "./api.js";
import { acting, card, h, json, put } from "./dom.js";
/** @import { Content } from "./dom.js" */

/**
 * @typedef {[Content, () => string | undefined]} Control what is shown, and what reads it as JSON text
 * @typedef {{ title: string, payload?: API.Schema, extra?: Content, path: () => string[] }} Choice
 */

/** @type {Record<string, string>} */
const examples = { "date-time": "2030-01-31T09:00:00Z", "go-duration": "90s" };

/**
 * Numbers stay text, so none is rounded.
 * @param {string} name
 * @param {API.Schema} schema
 * @returns {Control}
 */
function control(name, schema = {}, required = false) {
  const attributes = { name, required, "aria-label": name || "payload" };
  if (schema.type === "boolean") {
    const box = h("input", { name, type: "checkbox" });
    return [box, () => String(box.checked)];
  }
  const simple = ["string", "integer", "number"].includes(schema.type ?? "");
  const hint = examples[schema.format ?? ""] ?? schema.type;
  const field = simple ? h("input", attributes, { placeholder: hint }) : h("textarea", attributes, { placeholder: `JSON ${hint ?? ""}` });
  return [field, () => {
    if (field.value === "") return undefined;
    if (schema.type === "string") return JSON.stringify(field.value);
    try {
      JSON.parse(field.value);
    } catch {
      throw new Error(`${name || "payload"}: this is no ${simple ? schema.type : "JSON"}`);
    }
    return field.value;
  }];
}

/** @type {(schema?: API.Schema) => Control} */
function fields(schema) {
  if (schema?.type !== "object" || schema.additionalProperties) return control("", schema, false);
  const members = Object.entries(schema.properties ?? {}).map(([name, member]) => {
    const required = schema.required?.includes(name) ?? false, [element, read] = control(name, member, required);
    return { name, read, label: h("label", h("span", name, !required && h("span.soft", " (optional)")), element) };
  });
  const written = () => members.filter(({ read }) => read() !== undefined).map(({ name, read }) => `${JSON.stringify(name)}:${read()}`);
  return [members.map(({ label }) => label), () => `{${written().join(",")}}`];
}

const newKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/**
 * @param {Choice[]} choices
 * @param {() => Promise<unknown>} [afterwards]
 */
function form(choices, afterwards) {
  if (choices.length === 0) return h(".empty", "There is nothing that a client may run.");
  const choice = h("select", { "aria-label": "Handler" }, choices.map(({ title }) => h("option", title))), inputs = h(".stack"), result = h(".result");
  /** @type {Control[1]} */
  let read;
  /** @type {string | undefined} */
  let key;
  function choose() {
    const chosen = choices[choice.selectedIndex], [elements, reader] = fields(chosen.payload);
    put(inputs, chosen.extra, elements);
    put(result);
    read = reader;
  }
  async function submit() {
    const reply = await api(choices[choice.selectedIndex].path(), { method: "POST", body: read(), headers: { "Idempotency-Key": (key ??= newKey()) } });
    await afterwards?.();
    key = undefined;
    return json(reply);
  }
  choice.onchange = choose;
  choose();
  // The key outlives a failure, so pressing again after an unknown outcome applies once.
  return h("form.stack", { onsubmit: acting(result, submit), oninput: () => (key = undefined) }, choice, inputs, h("button.primary", "Run"), result);
}

/** @param {API.Endpoint[]} endpoints */
const forClients = (endpoints = []) => endpoints.filter(({ access }) => access !== "internal");

/** @type {(tenant: string, aggregate: API.AggregateType, id: string, afterwards: () => Promise<unknown>) => Content} */
export const commandForm = (tenant, aggregate, id, afterwards) =>
  form(forClients(aggregate.commands).map(({ name, payload }) => ({ title: name, payload, path: () => ["tenants", tenant, "aggregates", aggregate.name, id, name] })), afterwards);

/** @param {string} tenant */
export async function run(tenant) {
  const all = await manifests(), id = h("input", { required: true }), extra = h("label", "id", id);
  /** @type {(section: string, endpoints?: API.Endpoint[]) => Choice[]} */
  const named = (section, endpoints) => forClients(endpoints).map(({ name, payload }) => ({ title: name, payload, path: () => ["tenants", tenant, section, name] }));
  const commands = all.flatMap((m) => m.aggregates ?? []).flatMap((aggregate) => forClients(aggregate.commands).map(({ name, payload }) => ({
    title: `${aggregate.name}/${name}`, payload, extra, path: () => ["tenants", tenant, "aggregates", aggregate.name, id.value, name],
  })));
  return h(".columns",
    card("A command, a transaction or an operation", form([...commands, ...all.flatMap((m) => [...named("operations", m.tables?.transactions), ...named("operations", m.operations)])])),
    card("A query", form(all.flatMap((m) => [m.tables, ...(m.read_models ?? [])]).flatMap((owner) => named("queries", owner?.queries)))));
}
