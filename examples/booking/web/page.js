/** @typedef {{ seat: string, status: string, mine: boolean }} Seat */

/** @param {string} id */
const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
sessionStorage.session ??= JSON.stringify(await (await fetch("/session", { method: "POST" })).json());
/** @type {{ url: string, tenant: string, subject: string, token: string }} */
const session = JSON.parse(sessionStorage.session);
/** @type {typeof import("../../../internal/edge/gateway/actord.js")} */
const { connect } = await import(`${session.url}/actord.js`);
const actord = connect({
  ...session,
  onStatus(status, problem) {
    $("status").textContent = status === "open" ? "live" : "reconnecting";
    if (problem?.code === "unauthorized") sessionStorage.clear(), location.reload();
  },
});

/** @type {Record<string, string>} */
const reasons = { Taken: "Someone was quicker.", EmailTaken: "That address has an account.", NoAccount: "Open an account first." };
/** @type {(action: () => Promise<unknown>) => (event: Event) => void} */
const act = (action) => (event) => {
  event.preventDefault();
  $("note").textContent = "";
  action().catch((problem) => ($("note").textContent = reasons[problem.rejection] ?? problem.message));
};
/** @param {string} selector */
const seats = (selector) => [...$("map").querySelectorAll(selector)];
const chosen = "[aria-pressed=true]", mine = "[data-mine=true][data-status=held]";

/** @param {Seat} shown */
function show({ seat, status, mine }) {
  Object.assign($(seat).dataset, { status, mine });
  Object.assign($(seat), { disabled: status !== "free", ariaPressed: false, title: mine ? `${status} by you` : status });
}

const eyed = new Map();
/** @param {{ id: string }[]} [members] */
function showEyes(members) {
  for (const id of eyed.keys()) if (members && !members.some((member) => member.id === id)) eyed.delete(id);
  for (const seat of seats("button")) seat.classList.toggle("eyed", [...eyed.values()].includes(seat.id));
}
const hall = actord.join("map", "hall", {
  onMembers: (members) => (($("looking").textContent = `${members.length} looking`), showEyes(members)),
  onMessage: (seat, member) => (eyed.set(member.id, seat), showEyes()),
});

for (const id of [..."ABCDEF"].flatMap((row) => [..."12345678"].map((number) => row + number))) {
  const seat = $("map").appendChild(Object.assign(document.createElement("button"), { id, textContent: id }));
  seat.onclick = () => (seat.ariaPressed = String(seat.ariaPressed !== "true"));
  seat.onpointerenter = () => hall.say(id);
  show({ seat: id, status: "free", mine: false });
}

async function greet() {
  /** @type {Promise<{ result: { name: string } }>} */
  const identified = actord.command("account", session.subject, "identify");
  const account = await identified.catch(() => undefined);
  $("register").hidden = Boolean(account);
  $("greeting").textContent = account ? `Hello, ${account.result.name}.` : "";
}
const form = /** @type {HTMLFormElement} */ ($("register"));
form.onsubmit = act(() => actord.operation("register", Object.fromEntries(new FormData(form))).then(greet));
$("hold").onclick = act(() => actord.operation("hold", { seats: seats(chosen).map((seat) => seat.id) }));
for (const name of ["book", "release"]) {
  $(name).onclick = act(() => Promise.all(seats(mine).map((seat) => actord.command("seat", seat.id, name))));
}

// Until someone registers there is no tenant, and so no map.
/** @type {Promise<{ result: Seat[], position: number }>} */
const asked = actord.query("taken");
const taken = await asked.catch(() => ({ result: [], position: 0 }));
taken.result.forEach(show);
actord.subscribe("seats", show, { after: taken.position });
await greet();
