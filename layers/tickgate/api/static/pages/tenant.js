// One tenant: its usage, its recent past, and its triggers.

import { isAdmin, openTenant } from "../app/access.js";
import { get, list } from "../app/api.js";
import { h } from "../app/dom.js";
import { count, duration } from "../app/format.js";
import { href } from "../app/place.js";
import { pauseOrResume } from "../parts/actions.js";
import { activity } from "../parts/activity.js";
import {
  badge,
  button,
  card,
  figures,
  heading,
  link,
  nothing,
  pauseNotice,
  planLink,
  when,
} from "../parts/blocks.js";
import { meter } from "../parts/charts.js";
import { pager, table, textFilter } from "../parts/listing.js";
import { overridesCard } from "../parts/overrides.js";
import { outcomeStrip, runTable } from "../parts/run-rows.js";
import { changePlan, setWeight } from "../parts/tenant-actions.js";
import { isReadable, triggerActions } from "../parts/trigger-actions.js";
import { planMark } from "../parts/trigger-facts.js";

const TRIGGERS = 25;
const RUNS_CHARTED = 200;
const RUNS_LISTED = 8;

export async function tenantPage({ scheduler, base, query: { prefix, cursor } }) {
  const [{ tenant, may }, triggers, runs, above] = await Promise.all([
    openTenant(base),
    list(`${base}/triggers`, { prefix, cursor, limit: TRIGGERS }),
    list(`${base}/runs`, { limit: RUNS_CHARTED }),
    isAdmin() ? get(`/${scheduler}`) : { pauses: [] },
  ]);
  const { id: title, state, pause, usage, plan, plan_error } = tenant;
  const administers = isAdmin() && may.write;
  const move = administers && changePlan(base, tenant, scheduler);
  const onPlan = plan && ["Plan ", planLink(scheduler, plan)];
  if (runs.refusal?.code === "needs_durable") {
    const why = "A transient scheduler has only one-shot timers, and keeps no history.";
    return [heading({ title, state, about: onPlan, actions: move }), h("p.card.empty", why)];
  }
  // The scheduler's pause is lifted at the scheduler.
  const inherited = above.pauses.some(({ id }) => id === pause?.id);
  const toggle = may.override(pause?.by) && !inherited && pauseOrResume(base, title, pause);
  const actions = [move, administers && setWeight(base, tenant), toggle];
  const create = may.write && button("New trigger", `${base}/new-trigger`);
  const empty = prefix ? "No trigger's name starts with that." : "This tenant has no triggers.";
  return [
    heading({ title, state, about: [onPlan && [onPlan, " · "], settings(tenant)], actions }),
    pause && pauseNotice(pause, inherited ? "Scheduler" : "Tenant"),
    plan_error && h("p.notice.bad", "It lacks some of its plan: ", h("bdi", plan_error)),
    summary(tenant),
    activity(runs.items, usage),
    card(
      "Triggers",
      [textFilter("prefix", "Find by name prefix"), create],
      table(triggers, {
        columns: triggerColumns(base, may, runs.items),
        key: ({ name }) => name,
        empty,
      }),
      pager(triggers),
    ),
    overridesCard(tenant, base, administers),
    card(
      "Recent runs",
      link("All runs", `${base}/runs`),
      runTable({ items: runs.items.slice(0, RUNS_LISTED) }, base, "Nothing has run yet."),
    ),
  ];
}

function settings({ queue, timezone, weight, usage, limits: { rate, groups } }) {
  const resting = queue === "dedicated" && !usage.own_queue;
  return [
    timezone,
    `${queue} queue${resting ? ", pooled until busy" : ""}`,
    `weight ${weight}`,
    ...(rate ? [`at most ${count(rate.count)} per ${rate.per}`] : []),
    ...Object.entries(groups).map(([group, limit]) => `${group}: ${limit} at once`),
  ].join(" · ");
}

function summary({
  usage: { in_flight, limit, waiting, oldest_wait, lateness, triggers },
  limits,
}) {
  return figures(
    {
      label: "In flight",
      value: `${in_flight} / ${count(limit)}`,
      detail: meter(in_flight, limit, "busy"),
    },
    {
      label: "Waiting",
      value: count(waiting),
      detail: oldest_wait ? `the oldest for ${duration(oldest_wait)}` : "runs in line",
    },
    {
      label: "Lateness",
      value: lateness === null ? nothing() : duration(lateness),
      detail: "of the latest run admitted",
    },
    { label: "Triggers", value: count(triggers), detail: `of at most ${count(limits.triggers)}` },
  );
}

function triggerColumns(base, may, runs) {
  const path = ({ name }) => `${base}/triggers/${name}`;
  // A trigger that fires rarely may have no run among the tenant's latest.
  function outcomes({ name, last_run }) {
    const own = runs.filter((run) => run.trigger === name);
    return last_run && !own.some(({ id }) => id === last_run.id) ? [...own, last_run] : own;
  }
  const why = (trigger) =>
    h("a.button", { href: href(path(trigger)), title: "Why did it run, or not?" }, "Why?");
  return {
    Trigger: (trigger) => [link(trigger.name, path(trigger)), h("div.note", trigger.job)],
    Schedule: ({ description, error }) => [description, error && h("div.bad", h("bdi", error))],
    State: (trigger) => h("div.marks", badge(trigger.state), planMark(trigger)),
    Next: ({ next_fire_at, pause }) => (next_fire_at && !pause ? when(next_fire_at) : nothing()),
    Outcomes: (trigger) => outcomeStrip(outcomes(trigger), base),
    Actions: (trigger) =>
      h("div.actions", triggerActions(trigger, base, may), isReadable(trigger) && why(trigger)),
  };
}
