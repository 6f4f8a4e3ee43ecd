// Signs in, shows the page that the address names, and keeps it fresh.

import { signInPage } from "../pages/sign-in.js";
import { brand, masthead } from "../parts/masthead.js";
import { identify, me } from "./access.js";
import { Problem, key, list } from "./api.js";
import { h, update } from "./dom.js";
import { ZONE, sentence } from "./format.js";
import { here, href, refresh, tenantPath } from "./place.js";
import { resolve } from "./routes.js";

const RETRY_S = 5;
const REGIONS = "#masthead, #trouble, main, footer, #toast";
const [header, trouble, main, footer, toasts] = document.querySelectorAll(REGIONS);

let schedulers = null; // Those that the key can choose from. Null until it has been identified.
let drawn = false; // Whether `main` holds the page at this address.
let refresh_s = RETRY_S; // The route's. 0 for a page that must not be drawn again, as an editor.
let following = true;
let latest = 0; // An answer to any earlier showing is dropped, however late it comes.
let timer;

async function show() {
  const turn = ++latest;
  clearTimeout(timer);
  if (!key.get()) return signOut();
  try {
    schedulers ??= await signIn();
    if (turn !== latest) return;
    if (!here().path) history.replaceState(null, "", href(home()));
    const route = resolve(here());
    refresh_s = route.refresh_s;
    update(header, masthead(route.names, schedulers, leave));
    const content = await route.draw();
    if (turn !== latest) return;
    draw(content);
  } catch (error) {
    if (turn !== latest) return;
    if (error.status === 401) return signOut(sentence(error.message));
    report(error);
  }
  if (refresh_s) timer = setTimeout(poll, 1000 * refresh_s);
}

function poll() {
  if (following && !document.hidden) show();
  else timer = setTimeout(poll, 1000 * refresh_s);
}

async function signIn() {
  await identify();
  if (me.scheduler) return [me.scheduler];
  return (await list("schedulers", { limit: 1000 })).items.map(({ name }) => name);
}

function signOut(refusal) {
  key.forget();
  latest++;
  clearTimeout(timer);
  schedulers = null;
  document.title = "Sign in · Tickgate";
  update(header, brand());
  for (const region of [trouble, footer, toasts]) update(region);
  main.replaceChildren(signInPage(refusal, arrive));
  main.querySelector("input").focus();
}

/** The address goes too, since the next key may not reach it. */
function leave() {
  history.replaceState(null, "", "#");
  signOut();
}

const home = () =>
  me.tenant ? tenantPath(me.scheduler, me.tenant) : `/${me.scheduler ?? "default"}`;

function draw(content) {
  update(trouble);
  update(main, content);
  update(footer, status());
  document.title = `${main.querySelector("h1").textContent} · Tickgate`;
  drawn = true;
}

/** What is on screen stays there if a refresh fails. */
function report(error) {
  if (!(error instanceof Problem)) console.error(error);
  const why = sentence(error.message);
  if (drawn) return update(trouble, h("p.notice.bad", `${why} What is shown may be out of date.`));
  const title = { 403: "Not for this key", 404: "Not found" }[error.status];
  const again = h("button", { onclick: refresh }, "Try again");
  const start = h("a.button", { href: "#" }, "Go to the start");
  const ways = h("div.actions", again, start);
  update(main, h("div.card.alone", h("h1", title ?? "This page did not load"), h("p", why), ways));
}

function status() {
  const onchange = ({ target }) => (following = target.checked);
  const box = h("input", { type: "checkbox", checked: following, onchange });
  return [
    h("span", `Times are in ${ZONE}`),
    refresh_s > 0 && h("label", box, `Refresh every ${refresh_s} s`),
  ];
}

function arrive() {
  drawn = false;
  refresh_s = RETRY_S;
  update(trouble);
  main.replaceChildren(h("p.empty.loading", "Loading…"));
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  show();
}

addEventListener("hashchange", arrive);
addEventListener("refresh", () => (refresh_s || !drawn) && show());
show();
