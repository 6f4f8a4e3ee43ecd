// A trigger's definition, in words.

import { h } from "../app/dom.js";
import { words } from "../app/format.js";
import { exactly, facts, json, stamp } from "./blocks.js";

export const expression = ({ cron, every, at, rrule }) =>
  h("code", cron ?? rrule ?? at ?? `every ${every}`);

export function planMark({ plan, detached }) {
  if (!plan) return null;
  return detached ? h("span.badge.held", "Detached") : h("span.badge.idle.clipped", `Plan ${plan}`);
}

/** A plan's trigger has no stamp, and its `paused` is how each tenant's starts. */
export function definition(trigger) {
  const { schedule, changed } = trigger;
  return facts({
    Job: trigger.job,
    Schedule: expression(schedule),
    "Time zone": schedule.timezone,
    Dialect: schedule.dialect,
    Start: trigger.start_at && exactly(trigger.start_at),
    End: trigger.end_at && exactly(trigger.end_at),
    Calendar: trigger.calendar,
    Jitter: trigger.jitter !== "0s" && trigger.jitter,
    Misfire: `${words(trigger.misfire)}, when over ${trigger.misfire_after} late`,
    Overlap: words(trigger.overlap),
    Priority: trigger.priority,
    Starts: !changed && trigger.paused && "Paused",
    Changed: changed && ["By ", stamp(changed)],
    Data: json(trigger.data),
  });
}
