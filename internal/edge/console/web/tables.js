import { api } from "./api.js";
import { acting, badge, card, count, h, table } from "./dom.js";
/** @import { Content } from "./dom.js" */

/** A page with more rows than this is slow to draw. */
const SHOWN_ROWS = 1000;

/** @type {(value: API.Rows["rows"][number][number]) => Content} */
function cell(value) {
  if (value === null) return h("span.soft", "NULL");
  if (typeof value !== "object") return value;
  return "hex" in value ? h("code", `x'${value.hex}'`) : value.rawJSON;
}

/** @param {API.Rows} result */
function rows({ columns, rows }) {
  if (rows.length === 0) return h(".empty", "No rows.");
  return [
    h("table", h("thead", h("tr", columns.map((name) => h("th", name)))), h("tbody", rows.slice(0, SHOWN_ROWS).map((row) => h("tr", row.map((value) => h("td", cell(value))))))),
    rows.length > SHOWN_ROWS && h("p.soft", `These are the first ${count(SHOWN_ROWS)} of ${count(rows.length)} rows.`),
  ];
}

/** @param {string} tenant */
export async function tables(tenant) {
  /** @type {{ tables: API.Tables[] }} */
  const { tables } = await api(["tenants", tenant, "tables"]);
  const sql = h("textarea", { required: true, "aria-label": "SQL" }, "SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'actord%'"), result = h(".result");
  const submit = async () => rows(await api(["tenants", tenant, "sql"], { method: "POST", body: JSON.stringify({ sql: sql.value }) }));
  return [
    card("", table({
      Module: (t) => t.module,
      State: (t) => (t.error ? badge("stopped", "bad") : badge("live", "good")),
      Migrations: (t) => `${t.applied} of ${t.deployed}`,
      Error: (t) => h("span.problem", t.error),
    }, tables, "No module declares tables.")),
    card("Read-only SQL", h("form.stack", { onsubmit: acting(result, submit) }, sql, h("button.primary", "Run"), result)),
  ];
}
