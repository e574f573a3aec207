import { PAGE } from "./dom.js";

/**
 * @typedef {{ method?: string, body?: string, headers?: Record<string, string> }} Options
 * @typedef {Record<string, string | number | undefined>} Query
 */

/**
 * A number that JavaScript would round stays as it was written.
 * @param {string} text
 */
const parse = (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context?.source ? JSON.rawJSON(context.source) : value));

/**
 * @param {string} path
 * @param {Options} options
 */
export async function fetchText(path, { method, body, headers } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, { method, body, headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) } });
  const text = await response.text();
  if (response.ok) return text;
  const { detail, code } = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : { detail: text };
  throw Object.assign(new Error(detail), { code });
}

/**
 * @template Reply
 * @param {string[]} parts
 * @param {Options & { query?: Query }} options
 * @returns {Promise<Reply>}
 */
export async function api(parts, { query = {}, ...options } = {}) {
  const given = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value === undefined || value === "" ? [] : [[name, String(value)]])));
  return parse(await fetchText(`v1/${parts.map(encodeURIComponent).join("/")}?${given}`, options));
}

/**
 * Reads what may not exist.
 * @template Reply
 * @param {string[]} parts
 * @returns {Promise<Reply | undefined>}
 */
export async function unlessMissing(parts) {
  try {
    return await api(parts);
  } catch (error) {
    if (/** @type {API.Failure} */ (error).code !== "not_found") throw error;
  }
}

/**
 * One page of the list that is named after its path's last part, unless name says otherwise.
 * @template Item
 * @param {string[]} parts
 * @param {Query} query
 * @returns {Promise<Item[]>}
 */
export async function list(parts, query, name = parts[parts.length - 1]) {
  /** @type {Record<string, Item[]>} */
  const page = await api(parts, { query: { limit: PAGE, ...query } });
  return page[name];
}

/**
 * The deployed modules, or the revisions of one.
 * @param {[] | [string]} name
 */
export async function revisions(...name) {
  /** @type {{ modules: API.Module[] }} */
  const { modules } = await api(["modules", ...name]);
  return modules;
}

export const manifests = async () => (await revisions()).map((module) => module.manifest);
