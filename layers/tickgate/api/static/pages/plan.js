// Plans: what each gives its tenants, how far its latest change has got, and who is on it.

import { get, list } from "../app/api.js";
import { h } from "../app/dom.js";
import { count, words } from "../app/format.js";
import { planPath, tenantPath } from "../app/place.js";
import {
  button,
  card,
  facts,
  figures,
  heading,
  link,
  note,
  nothing,
  stamp,
  when,
} from "../parts/blocks.js";
import { meter } from "../parts/charts.js";
import { pager, table, textFilter } from "../parts/listing.js";
import { overridden } from "../parts/overrides.js";
import { planActions } from "../parts/plan-actions.js";
import { tenantTable } from "../parts/tenant-rows.js";
import { expression } from "../parts/trigger-facts.js";

const PLANS = 25;
const TENANTS = 25;

export async function plansPage({ scheduler, query: { cursor } }) {
  const plans = await list(`/${scheduler}/plans`, { cursor, limit: PLANS });
  const columns = {
    Plan: ({ name }) => link(name, planPath(scheduler, name)),
    Tenants: ({ tenants }) => count(tenants),
    Triggers: ({ triggers }) => Object.keys(triggers).length,
    Concurrency: ({ limits }) => count(limits.concurrency),
    Weight: ({ weight }) => weight,
    "Roll-out": ({ rollout }) => rolloutBadge(rollout),
    Changed: ({ changed }) => when(changed.at),
  };
  const about = "Settings and triggers, defined once for many tenants";
  const empty = "None yet. Every tenant on a plan has its triggers, in the tenant's own zone.";
  return [
    heading({ title: "Plans", about, actions: button("New plan", `/${scheduler}/new-plan`) }),
    card("By name", null, table(plans, { columns, key: ({ name }) => name, empty }), pager(plans)),
  ];
}

export async function planPage({ scheduler, plan: name, query: { prefix, cursor } }) {
  const path = planPath(scheduler, name);
  const [plan, tenants] = await Promise.all([
    get(path),
    list(`/${scheduler}/tenants`, { plan: name, prefix, cursor, limit: TENANTS }),
  ]);
  const about = ["Plan · changed by ", stamp(plan.changed)];
  const empty = prefix ? "No id on this plan starts with that." : "No tenant is on this plan.";
  return [
    heading({ title: name, about, actions: planActions(plan, scheduler) }),
    summary(plan),
    plan.rollout.failed > 0 && failures(plan.rollout, scheduler),
    h(
      "div.pair",
      card("Triggers", button("New trigger", `${path}/new-trigger`), triggers(plan, path)),
      card("Settings", null, settings(plan)),
    ),
    card(
      "Tenants",
      textFilter("prefix", "Find by id prefix"),
      tenantTable(tenants, scheduler, { empty, remark: ownSettings }),
      pager(tenants),
    ),
  ];
}

function rolloutBadge({ state, moving, reached, total, failed }) {
  const show = (tone, text) => h("span.badge", { class: tone }, text);
  const progress = `${count(reached)} of ${count(total)}`;
  if (state === "running") return show("busy", moving ? `Moving: ${progress}` : progress);
  return failed ? show("bad", `${count(failed)} failed`) : show("good", "Done");
}

function summary({ tenants, rollout }) {
  const { state, reached, total, failed, moving, moving_to, started_at, finished_at } = rollout;
  const running = state === "running";
  return figures(
    { label: "Tenants", value: count(tenants), detail: "on this plan" },
    {
      label: moving ? `Move to ${moving_to ?? "no plan"}` : "Roll-out",
      value: words(state),
      detail: running ? ["started ", when(started_at)] : finished_at && when(finished_at),
    },
    {
      label: "Reached",
      value: total ? `${count(reached)} / ${count(total)}` : nothing(),
      detail: total > 0 && meter(reached, total, running ? "busy" : "good"),
    },
    {
      label: "Failed",
      value: count(failed),
      detail: failed > 0 && "each is tried again",
      tone: failed > 0 && "bad",
    },
  );
}

function failures({ failed, failures: items }, scheduler) {
  const columns = {
    Tenant: ({ tenant }) => link(tenant, tenantPath(scheduler, tenant)),
    Error: ({ error }) => h("bdi", error),
  };
  return card(
    "Tenants that lack some of it",
    failed > items.length && note(`The first ${items.length}`),
    table({ items }, { columns, key: ({ tenant }) => tenant }),
  );
}

function triggers(plan, path) {
  const items = Object.entries(plan.triggers).map(([name, trigger]) => ({ ...trigger, name }));
  const columns = {
    Trigger: ({ name, job }) => [link(name, `${path}/triggers/${name}`), h("div.note", job)],
    Schedule: ({ schedule }) => expression(schedule),
    Actions: ({ name }) => h("div.actions", button("Edit", `${path}/triggers/${name}/edit`)),
  };
  const empty = "This plan has no triggers.";
  return table({ items }, { columns, key: ({ name }) => name, empty });
}

function settings({ limits, queue, timezone, weight, allow, jobs, calendars }) {
  const { concurrency, rate, groups, backlog, min_interval } = limits;
  const perGroup = Object.entries(groups).map(([group, most]) => `${group}: ${most} at once`);
  return facts({
    Concurrency: count(concurrency),
    Rate: rate && `${count(rate.count)} per ${rate.per}`,
    Groups: perGroup.join(", "),
    Weight: weight,
    Queue: words(queue),
    "Time zone": timezone,
    Quotas: `${count(limits.triggers)} triggers, a backlog of ${count(backlog)}`,
    "Least interval": min_interval,
    "Keys may use": [...allow.jobs, ...allow.targets].join(", "),
    Jobs: Object.keys(jobs).join(", "),
    Calendars: Object.keys(calendars).join(", "),
  });
}

function ownSettings({ overrides }) {
  const names = overridden(overrides).map(({ name }) => name);
  return names.length > 0 && `own ${names.join(", ")}`;
}
