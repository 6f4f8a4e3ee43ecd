// A scheduler at a glance: a page of its tenants, its recent failures, and its last tick.

import { get, list } from "../app/api.js";
import { h } from "../app/dom.js";
import { count, duration, now, plural, seconds } from "../app/format.js";
import { runsChart } from "../parts/activity.js";
import {
  button,
  card,
  figures,
  heading,
  link,
  nothing,
  pauseNotice,
  when,
} from "../parts/blocks.js";
import { choiceFilter, pager, textFilter } from "../parts/listing.js";
import { failureTable } from "../parts/run-rows.js";
import { limitTable } from "../parts/shared-limits.js";
import { each, tenantTable } from "../parts/tenant-rows.js";

const TENANTS = 25;
const SHARED_LIMITS = 5;
const FAILURES = 50;
const FAILURES_LISTED = 5;
const TICK_OVERDUE_S = 180;
const WHICH = { "": "All tenants", true: "Needing attention" };

export async function overviewPage({ scheduler: name, query: { prefix, attention, cursor } }) {
  const [scheduler, tenants, limits, failures] = await Promise.all([
    get(`/${name}`),
    list(`/${name}/tenants`, { prefix, attention, cursor, limit: TENANTS }),
    list(`/${name}/shared-limits`, { limit: SHARED_LIMITS }),
    list(`/${name}/runs`, { limit: FAILURES }),
  ]);
  const subject = ({ prefix }) => (prefix ? `Tenants starting with ${prefix}` : "Scheduler");
  const none = prefix ? "No tenant's id starts with that." : "No tenant has been onboarded yet.";
  const empty = attention ? "None is waiting, paused or being changed." : none;
  const { state, store } = scheduler;
  const actions = [
    button("Plans", `/${name}/plans`),
    store === "durable" && button("Shared limits", `/${name}/shared-limits`),
  ];
  const more = limits.next && link("More shared limits", `/${name}/shared-limits`);
  return [
    heading({ title: "Overview", state, about: `${name} · ${store}`, actions }),
    h(
      "div.notices",
      scheduler.pauses.map((pause) => pauseNotice(pause, subject(pause))),
    ),
    summary(tenants, Boolean(prefix || attention || cursor || tenants.next), scheduler),
    limits.items.length > 0 && card("Shared limits", more, limitTable(limits, name)),
    card(
      "Tenants",
      [
        choiceFilter("attention", "Which tenants", WHICH),
        textFilter("prefix", "Find by id prefix"),
      ],
      tenantTable(tenants, name, { empty, remark: ({ plan }) => plan }),
      pager(tenants),
    ),
    store === "durable" && recentFailures(failures, name),
  ];
}

export async function failuresPage({ scheduler, query: { cursor } }) {
  const failures = await list(`/${scheduler}/runs`, { cursor, limit: FAILURES });
  return [
    heading({ title: "Failures", about: "Across all tenants, latest first" }),
    card("Failed runs", null, failureTable(failures, scheduler), pager(failures)),
  ];
}

function summary(tenants, partial, { last_tick_at }) {
  const total = (measure) => each(tenants, measure).reduce((sum, value) => sum + value, 0);
  const scope = `${plural(tenants.items.length, "tenant")}${partial ? " on this page" : ""}`;
  const lines = each(tenants, "waiting").filter(Boolean).length;
  const oldest_s = Math.max(0, ...each(tenants, "oldest_wait"));
  const oldest = tenants.items.find(({ usage }) => usage.oldest_wait === oldest_s);
  const overdue = !last_tick_at || now() - seconds(last_tick_at) > TICK_OVERDUE_S;
  return figures(
    { label: "In flight", value: count(total("in_flight")), detail: `across ${scope}` },
    { label: "Waiting", value: count(total("waiting")), detail: `in ${lines} of ${scope}` },
    {
      label: "Oldest wait",
      value: oldest ? duration(oldest_s) : nothing(),
      detail: oldest?.id,
    },
    {
      label: "Last tick",
      value: last_tick_at ? when(last_tick_at) : "Never",
      detail: overdue ? "overdue" : "due every minute",
      tone: overdue && "bad",
    },
  );
}

function recentFailures(failures, scheduler) {
  const { items } = failures;
  const listed = failureTable({ items: items.slice(0, FAILURES_LISTED) }, scheduler);
  if (!items.length) return card("Recent failures", null, listed);
  const chart = runsChart(items, (run) => seconds(run.finished_at));
  const figure = h("figure", h("figcaption", `Latest ${plural(items.length, "failure")}`), chart);
  const all = link("All failures", `/${scheduler}/runs`);
  return card("Recent failures", all, h("div.beside", listed, figure));
}
