// The fields of a trigger, and reading them back as the body of a PUT.

import { controls, field, group, numberOf, objectOf, valueOf } from "./fields.js";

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

/** `trigger` is `{}` for a new one. Each kind of schedule has its own field, and keeps its text. */
export function triggerFields(trigger, defaultZone) {
  const { schedule = { cron: "" } } = trigger;
  const kind = Object.keys(KINDS).find((each) => each in schedule);
  const values = { ...trigger, ...schedule, kind };
  const { name, input, area, number, object, select } = controls(values);

  const only = (kinds) => ({ "data-kinds": kinds });
  const kindNames = Object.fromEntries(Object.entries(KINDS).map(([key, [text]]) => [key, text]));
  const expressions = Object.entries(KINDS).map(([key, [text, placeholder]]) =>
    field(text, (key === "rrule" ? area : input)(key, { placeholder, class: "code" }), only(key)),
  );

  return {
    what: group(
      "What",
      field("Name", name(trigger.name)),
      field("Job", input("job", { required: true })),
      field("Data (JSON)", object("data")),
    ),
    when: group(
      "When",
      field("Kind", select("kind", kindNames)),
      expressions,
      field("Time zone", input("timezone", { placeholder: defaultZone }), only("cron rrule")),
      field("Dialect", select("dialect", DIALECTS), only("cron")),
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
      field("Priority", number("priority", { placeholder: "0" })),
    ),
  };
}

/** Only the fields of the chosen kind of schedule are shown, and only they are read. */
export function showKind(form) {
  for (const label of form.querySelectorAll("[data-kinds]")) {
    const applies = label.dataset.kinds.split(" ").includes(form.elements.kind.value);
    label.hidden = label.control.disabled = !applies;
  }
}

export function scheduleOf(form) {
  const [kind, timezone, dialect] = ["kind", "timezone", "dialect"].map((n) => valueOf(form, n));
  return { [kind]: valueOf(form, kind) ?? "", timezone, dialect };
}

export function specOf(form) {
  return {
    ...Object.fromEntries(PLAIN.map((name) => [name, valueOf(form, name)])),
    schedule: scheduleOf(form),
    priority: numberOf(form, "priority"),
    data: objectOf(form, "data"),
  };
}
