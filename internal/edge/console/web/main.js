import { api } from "./api.js";
import { acting, h, problem, put } from "./dom.js";
import { modules, nodes } from "./modules.js";
import { overview } from "./overview.js";
import { letters, tenant, tenants } from "./tenants.js";
/** @import { Content } from "./dom.js" */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const signOut = /** @type {HTMLElement} */ (document.getElementById("sign-out"));
/** @type {Record<string, (...parts: string[]) => Promise<Content>>} */
const pages = { "": overview, tenants: (name, ...rest) => (name ? tenant(name, ...rest) : tenants()), letters, modules, nodes };

function signIn() {
  const field = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off" }), note = h("div");
  async function submit() {
    sessionStorage.setItem("token", field.value.trim());
    await api(["modules"]).catch((error) => {
      sessionStorage.removeItem("token");
      throw error;
    });
    await show();
  }
  return h("form.card.stack.sign-in", { onsubmit: acting(note, submit) },
    h("h1", "Sign in"), h("label", "Admin token", field),
    h("p.soft", "It is in the file admin-token of the data folder, unless the server was given one. This tab keeps it until it closes."),
    h("button.primary", "Sign in"), note);
}

let latest;
async function show() {
  const [page = "", ...rest] = location.hash.slice(2).split("/");
  for (const item of document.querySelectorAll("nav a:not(.brand)")) item.ariaCurrent = item.getAttribute("href") === `#/${page}` ? "page" : null;
  const build = async () => (Object.hasOwn(pages, page) ? pages[page] : overview)(...rest.map(decodeURIComponent));
  const asked = (latest = build().catch((error) => (["unauthorized", "forbidden"].includes(error.code) ? signIn() : h(".card", problem(error)))));
  const content = await asked;
  if (asked === latest) put(main, content);
  signOut.hidden = !sessionStorage.getItem("token");
}

signOut.onclick = () => (sessionStorage.clear(), show());
addEventListener("hashchange", show);
show();
