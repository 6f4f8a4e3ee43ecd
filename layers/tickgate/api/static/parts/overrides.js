// The settings in which a tenant differs from its plan.

import { h } from "../app/dom.js";
import { card } from "./blocks.js";
import { table } from "./listing.js";
import { dropOverride } from "./tenant-actions.js";

const NESTED = ["", "limits", "limits.groups", "allow"];

/** Each setting that was given by itself, as `{ keys, name, value }`. */
export function overridden(value, keys = []) {
  const name = keys.join(".");
  if (!NESTED.includes(name)) return [{ keys, name, value }];
  return Object.entries(value).flatMap(([key, inner]) => overridden(inner, [...keys, key]));
}

export function overridesCard({ plan, overrides }, base, mayDrop) {
  const items = overridden(overrides);
  if (!plan || !items.length) return null;
  const columns = {
    Setting: ({ name }) => name,
    Value: ({ value }) => h("code", typeof value === "string" ? value : JSON.stringify(value)),
    ...(mayDrop && { Actions: ({ keys }) => h("div.actions", dropOverride(base, keys)) }),
  };
  return card(
    "Overrides of its plan",
    null,
    table({ items }, { columns, key: ({ name }) => name }),
  );
}
