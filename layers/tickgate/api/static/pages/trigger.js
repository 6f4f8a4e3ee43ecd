// One trigger: why it did or did not run, when it will, and what it is.

import { openTenant } from "../app/access.js";
import { get, list, verbatim } from "../app/api.js";
import { h } from "../app/dom.js";
import { sentence, wallClock, words } from "../app/format.js";
import { refine } from "../app/place.js";
import {
  card,
  exactly,
  heading,
  instants,
  link,
  note,
  pauseNotice,
  planLink,
  stamp,
  toneOf,
} from "../parts/blocks.js";
import { runTable } from "../parts/run-rows.js";
import { limitLink } from "../parts/shared-limits.js";
import { isReadable, triggerActions } from "../parts/trigger-actions.js";
import { definition } from "../parts/trigger-facts.js";

const RUNS = 10;
const UPCOMING = 5;

const VERDICTS = {
  ran: ["It has a run"],
  limit: ["A limit holds it", "held"],
  overlap: ["It overlapped the previous run", "held"],
  misfire: ["It misfired", "held"],
  paused: ["It was paused", "held"],
  cancelled: ["It was cancelled", "idle"],
  job_missing: ["Its job is missing", "bad"],
  not_allowed: ["Its job is no longer allowed", "bad"],
  calendar: ["A calendar excluded it", "idle"],
  edited: ["An edit took it away", "idle"],
  not_scheduled: ["It was not scheduled then", "idle"],
  upcoming: ["It is still to come", "busy"],
  pending: ["It is due", "busy"],
  error: ["The trigger has an error", "bad"],
  expired: ["It is too long ago", "idle"],
};

export async function triggerPage({ scheduler, base, name, query: { at } }) {
  const path = `${base}/triggers/${name}`;
  const [{ may }, trigger, runs] = await Promise.all([
    openTenant(base),
    get(path, { reviver: verbatim }),
    list(`${base}/runs`, { trigger: name, limit: RUNS }),
  ]);
  const { state, description, pause, paused, error, plan, detached } = trigger;
  const top = [
    heading({
      title: name,
      state,
      about: [description, plan && !detached && [" · from plan ", planLink(scheduler, plan, name)]],
      actions: triggerActions(trigger, base, may),
    }),
    error && h("p.notice.bad", h("bdi", sentence(error))),
    detached && detachedNotice(planLink(scheduler, plan, name)),
    pause && pauseNotice(pause, paused ? "Trigger" : "Tenant"),
  ];
  if (!isReadable(trigger)) return top;
  const [answer, next] = await Promise.all([
    explain(path, at, { scheduler, base }),
    upcoming(path, trigger),
  ]);
  const all = link("All runs", `${base}/runs`, { trigger: name });
  return [
    top,
    card("Why did it run, or not?", question(at), h("div.body", answer)),
    h("div.pair", card("Definition", null, definition(trigger)), card("Next times", null, next)),
    card("Recent runs", all, runTable(runs, base, "It has not run yet.")),
  ];
}

const detachedNotice = (plan) =>
  h("p.notice.held", h("strong", "Detached"), " from plan ", plan, ", whose changes pass it by.");

function question(at) {
  function onsubmit(event) {
    event.preventDefault();
    const { value } = event.target.elements.at;
    refine({ at: value && new Date(value).toISOString() });
  }
  const value = wallClock(Date.parse(at) || new Date().setHours(0, 0, 0, 0));
  const input = h("input", { name: "at", type: "datetime-local", step: 1, value });
  const label = h("label.inline", note("Another time"), input);
  return h("form.actions", { onsubmit }, label, h("button", "Explain"));
}

async function explain(path, asked, { scheduler, base }) {
  try {
    const { at, cause, detail, run, by } = await get(`${path}/explain`, { query: { at: asked } });
    const [verdict, tone] = verdictOn(cause, run);
    const ran = cause === "ran";
    return h(
      "div.verdict",
      { class: ran ? toneOf(run.state) : tone },
      h("p.note", exactly(at)),
      h("h3", ran ? `${verdict}: ${run.state}` : verdict),
      h("p", h("bdi", detail)),
      by && h("p.note", "By ", stamp(by)),
      run && h("p", link("See the run", `${base}/runs/${run.id}`), limitLink(run, scheduler)),
    );
  } catch (error) {
    if (error.status !== 422) throw error;
    return h("p.notice.bad", sentence(error.message));
  }
}

function verdictOn(cause, run) {
  if (run?.shared_limit_error) return ["Its shared limit admits nothing", "bad"];
  return VERDICTS[cause] ?? [words(cause), "idle"];
}

async function upcoming(path, { pause, error }) {
  if (pause) return h("p.empty", "None until it is resumed.");
  if (error) return h("p.empty", "None until the error is mended.");
  const { next } = await get(`${path}/upcoming`, { query: { count: UPCOMING } });
  return next.length ? instants(next) : h("p.empty", "It will not fire again.");
}
