// The fields of a trigger, and reading them back as the body of a PUT.

import { verbatim } from "../app/api.js";
import { h } from "../app/dom.js";
import { options } from "./blocks.js";

const KINDS = {
  cron: ["Cron", "0 9 * * MON-FRI"],
  every: ["Interval", "15m"],
  at: ["Once", "2030-03-01T09:00:00Z"],
  rrule: ["RRULE", "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9"],
};
const DIALECTS = { "": "Detect", unix: "Unix", quartz: "Quartz", eventbridge: "EventBridge" };
const MISFIRES = { fire_once: "Fire once", fire_all: "Fire all", skip: "Skip" };
const OVERLAPS = {
  buffer_one: "Buffer one",
  buffer_all: "Buffer all",
  allow: "Allow",
  skip: "Skip",
  cancel_previous: "Cancel previous",
};
const PLAIN = "job start_at end_at calendar misfire misfire_after overlap jitter".split(" ");
// The API judges the rest. A name like `..` would never reach it as a name.
const NAME = { required: true, pattern: "\\s*\\w.*", title: "Start with a letter, digit or _" };
const CODE = { autocapitalize: "none", autocomplete: "off", spellcheck: "false" };

/** `trigger` is `{}` for a new one. Each kind of schedule has its own field, and keeps its text. */
export function triggerFields(trigger, tenant) {
  const { schedule = { cron: "" }, data = {} } = trigger;
  const kind = Object.keys(KINDS).find((each) => each in schedule);
  const dataText = Object.keys(data).length ? JSON.stringify(data, null, 2) : "";
  const values = { ...trigger, ...schedule, kind, data: dataText };

  const field = (label, control, kinds) =>
    h("label.field", { "data-kinds": kinds }, label, control);
  const input = (name, more) => h("input", { name, value: values[name], ...CODE, ...more });
  const area = (name, more) => h("textarea", { name, rows: 3, ...CODE, ...more }, values[name]);
  const select = (name, choices) => h("select", { name }, options(choices, values[name]));
  const group = (legend, ...fields) => h("fieldset", h("legend", legend), fields);
  const kindNames = Object.fromEntries(Object.entries(KINDS).map(([key, [name]]) => [key, name]));
  const expressions = Object.entries(KINDS).map(([key, [name, placeholder]]) =>
    field(name, (key === "rrule" ? area : input)(key, { placeholder, class: "code" }), key),
  );

  return {
    what: group(
      "What",
      field("Name", input("name", { ...NAME, readonly: Boolean(trigger.name) })),
      field("Job", input("job", { required: true })),
      field("Data (JSON)", area("data", { placeholder: "{}", class: "code" })),
    ),
    when: group(
      "When",
      field("Kind", select("kind", kindNames)),
      expressions,
      field("Time zone", input("timezone", { placeholder: tenant.timezone }), "cron rrule"),
      field("Dialect", select("dialect", DIALECTS), "cron"),
      field("Start", input("start_at", { placeholder: "Now" })),
      field("End", input("end_at", { placeholder: "Never" })),
      field("Calendar", input("calendar", { placeholder: "None" })),
      field("Jitter", input("jitter", { placeholder: "0s" })),
    ),
    policies: group(
      "Policies",
      field("Misfire", select("misfire", MISFIRES)),
      field("Misfire after", input("misfire_after", { placeholder: "5m" })),
      field("Overlap", select("overlap", OVERLAPS)),
      field("Priority", input("priority", { type: "number", placeholder: "0" })),
    ),
  };
}

/** Only the fields of the chosen kind of schedule are shown, and only they are read. */
export function showKind(form) {
  for (const field of form.querySelectorAll("[data-kinds]")) {
    const applies = field.dataset.kinds.split(" ").includes(form.elements.kind.value);
    field.hidden = field.control.disabled = !applies;
  }
}

/** A field that is left empty is left out, and takes the API's default. */
export const valueOf = (form, name) => new FormData(form).get(name)?.trim() || undefined;

export function scheduleOf(form) {
  const [kind, timezone, dialect] = ["kind", "timezone", "dialect"].map((n) => valueOf(form, n));
  return { [kind]: valueOf(form, kind) ?? "", timezone, dialect };
}

export function specOf(form) {
  return {
    ...Object.fromEntries(PLAIN.map((name) => [name, valueOf(form, name)])),
    schedule: scheduleOf(form),
    priority: Number(valueOf(form, "priority") ?? 0),
    data: dataOf(form),
  };
}

function dataOf(form) {
  try {
    return JSON.parse(valueOf(form, "data") ?? "{}", verbatim);
  } catch (error) {
    throw new Error(`data: expected JSON: ${error.message}`);
  }
}
