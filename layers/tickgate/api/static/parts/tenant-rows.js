// Tenants as rows of a table.

import { h } from "../app/dom.js";
import { count, duration } from "../app/format.js";
import { tenantPath } from "../app/place.js";
import { badge, link, nothing } from "./blocks.js";
import { gauge, meter } from "./charts.js";
import { table } from "./listing.js";

const LATE_S = 5;

export const each = (tenants, measure) => tenants.items.map(({ usage }) => usage[measure] ?? 0);

/** `remark` gives the line under a tenant's id. */
export function tenantTable(tenants, scheduler, { empty, remark }) {
  const longestLine = Math.max(...each(tenants, "waiting"));
  const latest_s = Math.max(LATE_S, ...each(tenants, "lateness"));
  const lateness = (late_s) =>
    late_s === null
      ? nothing()
      : meter(late_s, latest_s, late_s < LATE_S ? "good" : "held", duration(late_s));
  const columns = {
    Tenant: (tenant) => [
      link(tenant.id, tenantPath(scheduler, tenant.id)),
      h("div.note", remark(tenant)),
    ],
    State: ({ state }) => badge(state),
    "In flight / limit": ({ usage }) => gauge(usage.in_flight, usage.limit),
    Waiting: ({ usage: { waiting } }) => meter(waiting, longestLine, "held", count(waiting)),
    Lateness: ({ usage }) => lateness(usage.lateness),
    "Oldest wait": ({ usage }) => (usage.oldest_wait ? duration(usage.oldest_wait) : nothing()),
    Triggers: ({ usage }) => count(usage.triggers),
  };
  return table(tenants, { columns, key: ({ id }) => id, empty });
}
