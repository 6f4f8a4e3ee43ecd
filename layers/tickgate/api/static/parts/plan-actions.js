// What an admin may do to a plan, and to who is on it.

import { get, list, post, verbatim } from "../app/api.js";
import { plural } from "../app/format.js";
import { go, planPath } from "../app/place.js";
import { action, ask, deletion } from "./actions.js";
import { button } from "./blocks.js";
import { controls, field } from "./fields.js";
import { savePlan } from "./plan-saving.js";

const PLANS_OFFERED = 100;
const MOVING =
  "The old plan's triggers go, and the new one's come. One that is in both keeps its pause and " +
  "its runs. Overrides and detached triggers stay.";

export function planActions({ name, tenants, rollout }, scheduler) {
  const path = planPath(scheduler, name);
  async function move() {
    const to = await choosePlan(scheduler, name, `Move ${plural(tenants, "tenant")} from ${name}?`);
    if (to === name) return null;
    await post(`${path}/move`, { to });
    return `The tenants of ${name} are moving.`;
  }
  async function stop() {
    await post(`${path}/move`, { to: name });
    return "Stopped the move. Tenants that have moved stay where they are.";
  }
  const moving = rollout.moving && rollout.state === "running";
  return [
    button("Edit settings", `${path}/edit`),
    tenants > 0 && (moving ? action("Stop the move", stop) : action("Move tenants", move)),
    tenants === 0 && deletion(path, name, "No tenant is on it. Its definition will be lost."),
  ];
}

/** Answers with a plan's name, or null for no plan. It is `current` if the user declines. */
export async function choosePlan(scheduler, current, question) {
  const { items } = await list(`/${scheduler}/plans`, { limit: PLANS_OFFERED });
  const names = [current, ...items.map(({ name }) => name)].filter(Boolean);
  const choices = { "": "No plan", ...Object.fromEntries(names.map((name) => [name, name])) };
  const fields = field("To", controls({ plan: current ?? "" }).select("plan", choices));
  const answer = await ask({ question, consequence: MOVING, fields, yes: "Move" });
  return answer ? answer.plan || null : current;
}

export const removeTrigger = (path, name) =>
  action("Remove", async () => {
    const plan = await get(path, { reviver: verbatim });
    const triggers = { ...plan.triggers, [name]: undefined };
    const question = `Remove ${name} from plan ${plan.name}?`;
    if (!(await savePlan(path, plan, { triggers }, question))) return null;
    go(path);
    return `Removed ${name}.`;
  });
