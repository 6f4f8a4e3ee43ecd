// Shared limits in brief: as rows of a table, and as what holds a run.

import { isAdmin } from "../app/access.js";
import { duration, plural } from "../app/format.js";
import { limitPath } from "../app/place.js";
import { link, nothing } from "./blocks.js";
import { gauge } from "./charts.js";
import { table } from "./listing.js";

export function limitTable(page, scheduler) {
  const columns = {
    "Shared limit": ({ name }) => link(name, limitPath(scheduler, name)),
    "In flight / limit": ({ concurrency, usage }) =>
      concurrency === null ? nothing() : gauge(usage.in_flight, concurrency),
    "Starts / limit": ({ rate, usage }) => (rate ? gauge(usage.starts, rate.count) : nothing()),
    Per: ({ rate }) => rate?.per ?? nothing(),
    Waiting: ({ usage }) =>
      usage.waiting_tenants ? plural(usage.waiting_tenants, "tenant") : nothing(),
    "Oldest wait": ({ usage }) => (usage.oldest_wait ? duration(usage.oldest_wait) : nothing()),
  };
  const empty = "None yet. A shared limit holds across all tenants, for the jobs that name it.";
  return table(page, { columns, key: ({ name }) => name, empty });
}

/** To end a line about a run. Only an admin may see who else uses the limit that holds it. */
export function limitLink({ shared_limit: name, shared_limit_error }, scheduler) {
  if (!name || !isAdmin()) return null;
  const way = shared_limit_error
    ? link(`Create ${name}`, `/${scheduler}/new-shared-limit`, { name })
    : link("See who holds it", limitPath(scheduler, name));
  return [" · ", way];
}
