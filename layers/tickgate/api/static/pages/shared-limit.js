// The limits that all tenants share: what is in use, who holds it, and who waits.

import { get, list } from "../app/api.js";
import { h } from "../app/dom.js";
import { count, duration, plural } from "../app/format.js";
import { limitPath, tenantPath } from "../app/place.js";
import { deletion } from "../parts/actions.js";
import { button, card, figures, heading, link, note, nothing, stamp } from "../parts/blocks.js";
import { meter } from "../parts/charts.js";
import { pager, table } from "../parts/listing.js";
import { limitTable } from "../parts/shared-limits.js";

const LIMITS = 25;

export async function sharedLimitsPage({ scheduler, query: { cursor } }) {
  const limits = await list(`/${scheduler}/shared-limits`, { cursor, limit: LIMITS });
  const actions = !limits.refusal && button("New shared limit", `/${scheduler}/new-shared-limit`);
  return [
    heading({ title: "Shared limits", about: "On top of each tenant's own limits", actions }),
    card("By name", null, limitTable(limits, scheduler), pager(limits)),
  ];
}

export async function sharedLimitPage({ scheduler, limit: name }) {
  const path = limitPath(scheduler, name);
  const limit = await get(path);
  const { concurrency, rate, usage, changed } = limit;
  const consequence = "The runs of jobs that still name it will wait until it is made again.";
  const actions = [button("Edit", `${path}/edit`), deletion(path, name, consequence)];
  const shut = concurrency === 0 || rate?.count === 0;
  const cut = usage.waiting_tenants > usage.waiters.length;
  return [
    heading({ title: name, about: ["Shared limit · changed by ", stamp(changed)], actions }),
    shut && h("p.notice.held", "It is set to 0, so it holds every run that needs it."),
    summary(limit),
    concurrency !== null && card("Who holds it", null, holders(limit, scheduler)),
    card(
      "Who waits",
      note(cut ? `The first ${usage.waiters.length} in line` : "In order of their turns"),
      waiters(usage, scheduler),
    ),
  ];
}

function summary({ concurrency, rate, usage }) {
  const use = (used, most) =>
    most === null
      ? { value: nothing(), detail: "not limited" }
      : { value: `${count(used)} / ${count(most)}`, detail: meter(used, most, "busy") };
  const oldest = usage.waiters.find(({ oldest_wait }) => oldest_wait === usage.oldest_wait);
  return figures(
    { label: "In flight", ...use(usage.in_flight, concurrency) },
    {
      label: rate ? `Starts per ${rate.per}` : "Starts",
      ...use(usage.starts, rate?.count ?? null),
    },
    { label: "Waiting", value: plural(usage.waiting_tenants, "tenant") },
    {
      label: "Oldest wait",
      value: oldest ? duration(oldest.oldest_wait) : nothing(),
      detail: oldest?.tenant,
    },
  );
}

function holders({ concurrency, usage }, scheduler) {
  const columns = {
    Tenant: ({ tenant }) => link(tenant, tenantPath(scheduler, tenant)),
    Slots: ({ in_flight }) => meter(in_flight, concurrency, "busy", count(in_flight)),
    "Longest held": ({ held_for }) => duration(held_for),
  };
  const empty = "No slot is in use.";
  return table({ items: usage.holders }, { columns, key: ({ tenant }) => tenant, empty });
}

function waiters({ waiters: items }, scheduler) {
  const longestLine = Math.max(...items.map(({ runs }) => runs));
  const columns = {
    Tenant: ({ tenant }) =>
      link(tenant, `${tenantPath(scheduler, tenant)}/runs`, { state: "waiting" }),
    Runs: ({ runs }) => meter(runs, longestLine, "held", count(runs)),
    Weight: ({ weight }) => weight,
    "Oldest wait": ({ oldest_wait }) => duration(oldest_wait),
  };
  // A tenant has a place in line for each set of shared limits that its jobs name.
  return table({ items }, { columns, key: (_, at) => at, empty: "Nobody waits for it." });
}
