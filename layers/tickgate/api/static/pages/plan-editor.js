// Creates a plan, or edits its settings. Its triggers, jobs and calendars are kept as they are.

import { heading } from "../parts/blocks.js";
import { editor, openForEditing } from "../parts/editor.js";
import {
  controls,
  field,
  group,
  linesOf,
  numberOf,
  objectOf,
  rateFields,
  rateOf,
  valueOf,
} from "../parts/fields.js";
import { savePlan } from "../parts/plan-saving.js";

const QUEUES = { "": "Dedicated", pooled: "Pooled" };

export async function planEditorPage({ scheduler, plan: name }) {
  const collection = `/${scheduler}/plans`;
  const plan = await openForEditing(collection, name);
  const save = (form, path) => savePlan(path, plan, settingsOf(form));
  return [
    heading({ title: name ? `Edit ${name}` : "New plan" }),
    editor({ collection, name, save }, fields(plan)),
  ];
}

function fields({ name, timezone, queue, weight, limits = {}, allow }) {
  const control = controls({ name, timezone, queue, weight, ...limits, ...allow });
  const { input, lines, number, object, select } = control;
  return [
    group(
      "Plan",
      field("Name", control.name(name)),
      field("Time zone", input("timezone", { placeholder: "UTC" })),
      field("Queue", select("queue", QUEUES)),
      field("Weight, 1 to 100", number("weight", { placeholder: "1" })),
    ),
    group(
      "Each tenant's limits",
      rateFields(limits.rate),
      field("Concurrency", number("concurrency", { placeholder: "10" })),
      field("Least interval", input("min_interval", { placeholder: "1s" })),
      field("Most triggers", number("triggers", { placeholder: "100000" })),
      field("Largest backlog", number("backlog", { placeholder: "1000000" })),
      field("Groups (JSON)", object("groups", { placeholder: '{"reports": 2}' })),
    ),
    group(
      "What tenants' keys may use",
      field("Jobs, one on each line", lines("jobs", { placeholder: "report.*" })),
      field("Targets, one on each line", lines("targets")),
    ),
  ];
}

const settingsOf = (form) => ({
  timezone: valueOf(form, "timezone"),
  queue: valueOf(form, "queue"),
  weight: numberOf(form, "weight"),
  limits: {
    concurrency: numberOf(form, "concurrency"),
    rate: rateOf(form),
    groups: objectOf(form, "groups"),
    triggers: numberOf(form, "triggers"),
    backlog: numberOf(form, "backlog"),
    min_interval: valueOf(form, "min_interval"),
  },
  allow: { jobs: linesOf(form, "jobs"), targets: linesOf(form, "targets") },
});
