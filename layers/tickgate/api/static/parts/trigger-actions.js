// What this key may do to a trigger.

import { isAdmin } from "../app/access.js";
import { post } from "../app/api.js";
import { action, ask, pauseOrResume } from "./actions.js";
import { button, link } from "./blocks.js";

/** One that this release cannot read has only a name and an error. */
export const isReadable = (trigger) => "schedule" in trigger;

export const mayEdit = (trigger, may) => may.override(trigger.changed) && may.use(trigger.job);

export function triggerActions(trigger, base, may) {
  if (!isReadable(trigger)) return [];
  const { name, job, paused, pause, changed, plan, detached } = trigger;
  const path = `${base}/triggers/${name}`;
  async function runNow() {
    const run = await post(`${path}/run`);
    return [`Requested a run of ${name}. `, link("See the run", `${base}/runs/${run.id}`)];
  }
  async function reset() {
    const question = `Reset ${name} to plan ${plan}?`;
    const consequence = "Its own definition is lost. Its pause and its runs stay.";
    if (!(await ask({ question, consequence, yes: "Reset" }))) return null;
    await post(`${path}/reset`);
    return `${name} follows its plan again.`;
  }
  const mayToggle = may.override(changed) && (!paused || may.override(pause.by));
  return [
    detached && isAdmin() && may.write && action("Reset", reset),
    may.use(job) && action("Run now", runNow),
    mayToggle && pauseOrResume(path, name, paused),
    mayEdit(trigger, may) && button("Edit", `${path}/edit`),
  ];
}
