// One of a plan's triggers across its tenants: what became of each one's latest occurrence.

import { get, verbatim } from "../app/api.js";
import { h } from "../app/dom.js";
import { count, plural, reason, words } from "../app/format.js";
import { hrefHere, planPath, tenantPath } from "../app/place.js";
import { badge, button, card, figures, heading, link, nothing, when } from "../parts/blocks.js";
import { choiceFilter, pager, table } from "../parts/listing.js";
import { removeTrigger } from "../parts/plan-actions.js";
import { definition } from "../parts/trigger-facts.js";

const TENANTS = 50;
const WORST_FIRST = ["failed", "waiting", "skipped", "cancelled", "running", "succeeded", "none"];
const HEADLINE = ["succeeded", "failed", "waiting", "skipped"];

export async function planTriggerPage({ scheduler, plan, name, query: { outcome, cursor } }) {
  const path = planPath(scheduler, plan);
  const [{ triggers }, { counts, items }] = await Promise.all([
    get(path, { reviver: verbatim }),
    acrossTenants(`${path}/triggers/${name}`, outcome),
  ]);
  const total = Object.values(counts).reduce((sum, each) => sum + each);
  const about = `Plan ${plan} · the latest occurrence for each of ${plural(total, "tenant")}`;
  const actions = [button("Edit", `${path}/triggers/${name}/edit`), removeTrigger(path, name)];
  const choices = WORST_FIRST.map((each) => [each, `${words(each)} (${count(counts[each])})`]);
  const filter = choiceFilter("outcome", "Outcome", Object.fromEntries([["", "Any"], ...choices]));
  const from = Number(cursor) || 0;
  const to = from + TENANTS;
  const page = { items: items.slice(from, to), next: to < items.length && to };
  const empty = outcome ? "No tenant has that outcome." : "No tenant is on this plan.";
  return [
    heading({ title: name, about, actions }),
    figures(...HEADLINE.map((each) => figure(each, counts[each], total))),
    card(
      "Tenants, worst first",
      filter,
      table(page, { columns: columns(scheduler, name), key: ({ tenant }) => tenant, empty }),
      pager(page),
    ),
    card("Definition", null, definition(triggers[name])),
  ];
}

/** The API answers for a page of tenants at a time, and only all of them make a true count. */
async function acrossTenants(path, outcome) {
  const pages = [];
  do pages.push(await get(path, { query: { outcome, cursor: pages.at(-1)?.next } }));
  while (pages.at(-1).next);
  const sum = (each) => pages.reduce((total, { counts }) => total + (counts[each] ?? 0), 0);
  const rank = (item) => WORST_FIRST.indexOf(item.outcome);
  return {
    counts: Object.fromEntries(WORST_FIRST.map((each) => [each, sum(each)])),
    items: pages.flatMap(({ items }) => items).sort((one, other) => rank(one) - rank(other)),
  };
}

const figure = (outcome, number, total) => ({
  label: words(outcome),
  value: count(number),
  tone: outcome === "failed" && number > 0 && "bad",
  detail: number
    ? h("a", { href: hrefHere({ outcome, cursor: null }) }, `of ${count(total)}: see which`)
    : `of ${count(total)}`,
});

function columns(scheduler, name) {
  const base = ({ tenant }) => tenantPath(scheduler, tenant);
  const remarks = (item) => [reason(item), item.paused && "Paused", item.detached && "Detached"];
  return {
    Tenant: (item) => link(item.tenant, `${base(item)}/triggers/${name}`),
    Outcome: ({ outcome }) => badge(outcome),
    "Its run": (item) =>
      item.run
        ? link(["Due ", when(item.scheduled_for)], `${base(item)}/runs/${item.run}`)
        : nothing(),
    Next: ({ next_fire_at, paused }) => (next_fire_at && !paused ? when(next_fire_at) : nothing()),
    Detail: (item) => remarks(item).filter(Boolean).join(" · ") || null,
  };
}
