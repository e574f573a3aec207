// All text reaches the page as text nodes, so no id, payload or error can become markup.

/**
 * @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes
 * @typedef {Node | string | number | false | null | undefined | void | Attributes | Contents} Content
 * @typedef {ReadonlyArray<Content>} Contents
 */

/**
 * Maps each heading to what makes its cell.
 * @template Item
 * @typedef {Record<string, (item: Item) => Content>} Columns
 */

/**
 * The element that "tag.class" names.
 * @template {string} Selector
 * @typedef {Selector extends `${infer Tag}.${string}` ? Named<Tag> : Selector extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Selector] : HTMLElement} Named
 */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Contents} rest
 */
function fill(element, rest) {
  for (const item of rest) {
    if (item === undefined || item === null || item === false) continue;
    if (Array.isArray(item)) fill(element, item);
    else if (item.constructor !== Object) element.append(item instanceof Node ? item : String(item));
    else for (const [name, value] of Object.entries(item)) {
      if (typeof value === "function") element.addEventListener(name.slice(2), value);
      else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
    }
  }
  return element;
}

/**
 * @param {(tag: string) => Element} create
 * @param {string} selector
 * @param {Contents} rest
 */
function make(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(create(tag || "div"), [classes.length > 0 && { class: classes.join(" ") }, rest]);
}

/**
 * Makes an element of "tag.class", objects of attributes, and children.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Contents} rest
 */
export const h = (selector, ...rest) => /** @type {Named<Selector>} */ (make((tag) => document.createElement(tag), selector, rest));
/** @type {(selector: string, ...rest: Contents) => Element} */
export const svg = (selector, ...rest) => make((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
/** @type {(parent: Element, ...children: Contents) => Element} */
export const put = (parent, ...children) => (parent.replaceChildren(), fill(parent, children));

/** @param {(string | number)[]} parts */
export const route = (...parts) => "#/" + parts.map(encodeURIComponent).join("/");
/** @type {(text: Content, ...parts: (string | number)[]) => HTMLElement} */
export const link = (text, ...parts) => h("a", { href: route(...parts) }, text);
/** @type {(title: Content, ...content: Contents) => HTMLElement} */
export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
/** @type {(text: string, tone?: string) => HTMLElement} */
export const badge = (text, tone = "soft") => h(`span.badge.${tone}`, text);
/** @param {Error} error */
export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
/** @param {unknown} value */
export const json = (value) => h("pre", JSON.stringify(value, null, 2));
/** @param {number} n */
export const count = (n) => Math.round(n).toLocaleString("en");

/** @param {unknown} value */
export function brief(value) {
  const text = JSON.stringify(value) ?? "";
  return h("code.soft", text.length > 140 ? text.slice(0, 140) + "…" : text);
}

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(n || 1) / 10), 4);
  return `${(n / 1024 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string} [time] */
export const when = (time) => time && h("time.soft", { title: time }, new Date(time).toLocaleString("sv"));

/**
 * Runs action for an event, and shows what it returns or throws in place.
 * @type {(place: Element, action: () => Promise<Content>) => (event: Event) => Promise<void>}
 */
export const acting = (place, action) => async (event) => {
  event.preventDefault();
  const button = /** @type {HTMLButtonElement} */ ((event instanceof SubmitEvent && event.submitter) || event.currentTarget);
  button.disabled = true;
  put(place, await action().catch(problem));
  button.disabled = false;
};

/**
 * @template Item
 * @param {Columns<Item>} columns
 * @param {Item[]} items
 * @param {string} [nothing] stands in for a table without items
 */
export function table(columns, items, nothing) {
  if (items.length === 0) return h(".empty", nothing);
  return h("table", h("thead", h("tr", Object.keys(columns).map((name) => h("th", name)))), h("tbody", rows(columns, items)));
}

/** @type {<Item>(columns: Columns<Item>, items: Item[]) => HTMLElement[]} */
const rows = (columns, items) => items.map((item) => h("tr", Object.values(columns).map((cell) => h("td", cell(item)))));

export const PAGE = 50;

/**
 * A table that grows a page at a time.
 * @template Item
 * @param {Columns<Item>} columns
 * @param {string} nothing
 * @param {(last?: Item) => Promise<Item[]>} load gets the last item so far
 */
export async function paged(columns, nothing, load) {
  let items = await load();
  const shown = table(columns, items, nothing), note = h("div");
  const more = h("button", { hidden: items.length < PAGE }, "Show more", {
    onclick: acting(note, async () => {
      items = await load(items.at(-1));
      shown.querySelector("tbody")?.append(...rows(columns, items));
      more.hidden = items.length < PAGE;
    }),
  });
  return h(".stack", shown, more, note);
}

/**
 * A list that follows a search field, and any other controls.
 * @param {string} placeholder
 * @param {(text: string) => Promise<Content>} list
 * @param {Contents} controls
 */
export async function searchable(placeholder, list, ...controls) {
  const place = h("div", await list("")), field = h("input", { type: "search", placeholder, "aria-label": placeholder });
  let latest;
  async function refresh() {
    const asked = (latest = list(field.value).catch(problem)), shown = await asked;
    if (asked === latest) put(place, shown);
  }
  return h(".stack", h(".row", { oninput: refresh }, controls, field), place);
}
