// Creates or edits a shared limit.

import { h } from "../app/dom.js";
import { heading } from "../parts/blocks.js";
import { editor, openForEditing, put } from "../parts/editor.js";
import { controls, field, group, numberOf, rateFields, rateOf } from "../parts/fields.js";

const ADVICE =
  "Give a concurrency, a rate or both. 0 holds every run. After a lowering, running attempts " +
  "finish, and nothing starts until there is room.";

export async function sharedLimitEditorPage({ scheduler, limit: name, query }) {
  const collection = `/${scheduler}/shared-limits`;
  const original = await openForEditing(collection, name);
  const control = controls({ name: query.name, ...original });
  const limits = group(
    "Across all tenants",
    field("Name", control.name(name)),
    field("Concurrency", control.number("concurrency", { placeholder: "No limit" })),
    rateFields(original.rate),
  );
  const save = (form, path) =>
    put(path, specOf(form), { noun: "shared limit", etag: original.etag });
  return [
    heading({ title: name ? `Edit ${name}` : "New shared limit" }),
    editor({ collection, name, save }, limits, h("p.note", ADVICE)),
  ];
}

const specOf = (form) => ({ concurrency: numberOf(form, "concurrency"), rate: rateOf(form) });
