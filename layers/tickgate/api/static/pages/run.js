// One run: its timeline, its errors, and retrying or cancelling it.

import { me, openTenant } from "../app/access.js";
import { get, list, post, verbatim } from "../app/api.js";
import { h } from "../app/dom.js";
import { plural, reason, words } from "../app/format.js";
import { action, ask } from "../parts/actions.js";
import { card, exactly, facts, heading, json, link, quoted, stamp, when } from "../parts/blocks.js";
import { limitLink } from "../parts/shared-limits.js";
import { timeline } from "../parts/timeline.js";

const DROPPED = "Dropped: it was over 32 KB, or was not JSON";

export async function runPage({ scheduler, base, id }) {
  const path = `${base}/runs/${id}`;
  const [{ may }, run] = await Promise.all([openTenant(base), get(path, { reviver: verbatim })]);
  const mine = may.override(await ownerOf(run, base));
  const actions = [
    mine && may.use(run.job) && ["failed", "cancelled"].includes(run.state) && retry(path),
    mine && !run.finished_at && !run.cancelled && cancel(path),
  ];
  const errors = run.attempts.filter((attempt) => attempt.error).reverse();
  return [
    heading({ title: run.job, state: run.state, about: standing(run, scheduler), actions }),
    card("Timeline", null, timeline(run)),
    errors.length > 0 && card("Errors", null, errors.map(errorOf)),
    card("Details", null, details(run, base)),
  ];
}

/** Whoever requested a run owns it, or else whoever wrote its trigger. */
async function ownerOf({ requested, trigger }, base) {
  if (requested || !trigger || me.role !== "operator") return requested;
  const { items } = await list(`${base}/triggers`, { prefix: trigger, limit: 1 });
  return items.find(({ name }) => name === trigger)?.changed;
}

const progress = ({ done, total, note }) =>
  [shown(done), total !== null && `of ${shown(total)}`, note].filter(Boolean).join(" ");

const shown = (number) => JSON.stringify(number);

function standing(run, scheduler) {
  if (run.data_error) return `The deployed job cannot take its ${run.data_error}`;
  if (run.cancelled && !run.finished_at) return "Cancelling: it stops within a few seconds";
  if (run.next_attempt_at) return ["Next attempt ", when(run.next_attempt_at)];
  if (run.reason) return [reason(run), limitLink(run, scheduler)];
  return ["Due ", when(run.scheduled_for)];
}

const retry = (path) =>
  action("Retry", async () => {
    await post(`${path}/retry`);
    return "The run will be tried again.";
  });

const cancel = (path) =>
  action("Cancel run", async () => {
    const consequence = "An attempt that is running is stopped. The run can be retried later.";
    if (!(await ask({ question: "Cancel this run?", consequence, yes: "Cancel run" }))) return null;
    const { state } = await post(`${path}/cancel`);
    return state === "cancelled" ? "Cancelled the run." : "Asked the run to stop.";
  });

function errorOf({ number, error }) {
  const text = h("pre", { tabindex: 0 }, error);
  return h("div.body.error", { "data-key": number }, h("h3", `Attempt ${number}`), text);
}

function details(run, base) {
  const { trigger, missed } = run;
  return facts({
    Id: h("code", run.id),
    Trigger: trigger && link(trigger, `${base}/triggers/${trigger}`),
    Origin: words(run.origin),
    Due: exactly(run.scheduled_for),
    Finished: run.finished_at && exactly(run.finished_at),
    Missed: missed && [
      `${plural(missed.count, "occurrence")}, from `,
      exactly(missed.first),
      " to ",
      exactly(missed.last),
    ],
    Priority: run.priority,
    Key: run.key && quoted(run.key),
    Requested: run.requested && ["By ", stamp(run.requested)],
    Cancelled: run.cancelled && ["By ", stamp(run.cancelled)],
    Parent: run.parent && link(run.parent, `${base}/runs/${run.parent}`),
    Data: json(run.data),
    Progress: run.progress && progress(run.progress),
    Result: run.result_dropped ? DROPPED : run.result !== null && json(run.result),
  });
}
