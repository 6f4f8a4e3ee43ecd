// What an admin may change about a tenant.

import { request } from "../app/api.js";
import { action, ask } from "./actions.js";
import { controls, field } from "./fields.js";
import { choosePlan } from "./plan-actions.js";

const patch = (path, body) => request("PATCH", path, { body });

export const setWeight = (path, { id, plan, overrides }) =>
  action("Set weight", async () => {
    const range = { min: 1, max: 100, placeholder: plan ? "The plan's" : "1" };
    const answer = await ask({
      question: `Set the weight of ${id}?`,
      consequence: "Tenants that wait for a shared limit divide it in proportion to their weights.",
      fields: field("Weight, 1 to 100", controls(overrides).number("weight", range)),
      yes: "Set weight",
    });
    if (!answer) return null;
    const { weight } = await patch(path, { weight: answer.weight ? Number(answer.weight) : null });
    return `The weight of ${id} is now ${weight}.`;
  });

export const changePlan = (path, { id, plan: current }, scheduler) =>
  action("Change plan", async () => {
    const plan = await choosePlan(scheduler, current, `Move ${id} to another plan?`);
    if (plan === current) return null;
    await patch(path, { plan });
    return `${id} is now on ${plan ? `plan ${plan}` : "no plan"}.`;
  });

/** `keys` lead to the setting, as `["limits", "concurrency"]` does. */
export const dropOverride = (path, keys) =>
  action("Use the plan's", async () => {
    const setting = keys.join(".");
    const consequence = "The tenant's own value is forgotten.";
    const question = `Use the plan's ${setting}?`;
    if (!(await ask({ question, consequence, yes: "Use the plan's" }))) return null;
    const body = keys.reduceRight((value, key) => ({ [key]: value }), null);
    await patch(path, body);
    return `${setting} follows the plan again.`;
  });
