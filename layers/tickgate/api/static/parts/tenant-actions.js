// What an admin may change about a tenant.

import { request } from "../app/api.js";
import { action, ask } from "./actions.js";
import { controls, field } from "./fields.js";

const patch = (path, body) => request("PATCH", path, { body });

export const setWeight = (path, tenant) =>
  action("Set weight", async () => {
    const answer = await ask({
      question: `Set the weight of ${tenant.id}?`,
      consequence: "Tenants that wait for a shared limit divide it in proportion to their weights.",
      fields: field("Weight, 1 to 100", controls(tenant).number("weight", { min: 1, max: 100 })),
      yes: "Set weight",
    });
    if (!answer) return null;
    const { weight } = await patch(path, { weight: answer.weight ? Number(answer.weight) : null });
    return `The weight of ${tenant.id} is now ${weight}.`;
  });
