// Runs in brief: as rows of a table, and as a strip of outcomes.

import { h } from "../app/dom.js";
import { absolute, duration, now, reason, seconds, words } from "../app/format.js";
import { href, tenantPath } from "../app/place.js";
import { badge, link, note, nothing, toneOf, when } from "./blocks.js";
import { table } from "./listing.js";

const STRIP = 10;

/** Seconds from due to started, or to now if it waits for its first attempt. Otherwise null. */
export function lateness({ attempts: [first], state, scheduled_for }) {
  if (first ? first.number > 1 : state !== "waiting") return null;
  return Math.max(0, (first ? seconds(first.started_at) : now()) - seconds(scheduled_for));
}

function why(run) {
  const error = run.attempts.at(-1)?.error?.split("\n")[0];
  const text = run.shared_limit ? reason(run) : (error ?? reason(run));
  return text ? h("bdi.clipped", { title: text }, text) : null;
}

function took({ attempts }) {
  const { started_at, finished_at } = attempts.at(-1) ?? {};
  return finished_at ? duration(seconds(finished_at) - seconds(started_at)) : nothing();
}

export function runTable(page, base, empty) {
  const columns = {
    Run: (run) => link(run.job, `${base}/runs/${run.id}`),
    Trigger: (run) => run.trigger ?? note(words(run.origin)),
    State: (run) => badge(run.state),
    Due: (run) => when(run.scheduled_for),
    Late: (run) => (lateness(run) === null ? nothing() : duration(lateness(run))),
    Took: took,
    Attempts: (run) => run.attempts.at(-1)?.number ?? nothing(),
    Detail: why,
  };
  return table(page, { columns, key: (run) => run.id, empty });
}

export function failureTable(page, scheduler) {
  const base = (run) => tenantPath(scheduler, run.tenant);
  const columns = {
    Run: (run) => link(run.job, `${base(run)}/runs/${run.id}`),
    Tenant: (run) => link(run.tenant, base(run)),
    Failed: (run) => when(run.finished_at),
    Detail: why,
  };
  return table(page, {
    columns,
    key: (run) => `${run.tenant} ${run.id}`,
    empty: "No run has failed.",
  });
}

/** `runs` come newest first, and are drawn oldest first. Only the newest is a stop for Tab. */
export function outcomeStrip(runs, base) {
  if (!runs.length) return nothing();
  const marks = runs.slice(0, STRIP).map((run, at) => {
    const title = `${words(run.state)}, due ${absolute(run.scheduled_for)}`;
    const to = { href: href(`${base}/runs/${run.id}`), tabindex: at ? -1 : null };
    return h("a", { ...to, title, class: toneOf(run.state), "data-key": run.id });
  });
  return h("span.strip", marks.reverse());
}
