// A run's life as bars on one time axis: each wait, and each attempt.

import { h } from "../app/dom.js";
import { absolute, clock, duration, now, seconds } from "../app/format.js";
import { badge, note, toneOf } from "./blocks.js";
import { bar } from "./charts.js";
import { table } from "./listing.js";

function stepsOf(run) {
  const steps = [];
  let from_s = seconds(run.scheduled_for);
  const add = (key, name, to_s, state) => {
    steps.push({ key, name, from_s, to_s: Math.max(from_s, to_s), state });
    from_s = Math.max(from_s, to_s);
  };
  for (const { number, started_at, finished_at, outcome } of run.attempts) {
    // A run keeps only its latest attempts.
    const before = steps.length || number === 1 ? "Waiting" : "Earlier attempts";
    add(`before ${number}`, before, seconds(started_at));
    const end_s = finished_at ? seconds(finished_at) : now();
    add(number, `Attempt ${number}`, end_s, outcome ?? "running");
  }
  const end_s = run.finished_at ? seconds(run.finished_at) : now();
  const endedInAttempt = run.finished_at && run.finished_at === run.attempts.at(-1)?.finished_at;
  if (end_s > from_s && run.state !== "running" && !endedInAttempt) add("last", "Waiting", end_s);
  return steps;
}

export function timeline(run) {
  const steps = stepsOf(run);
  const start_s = seconds(run.scheduled_for);
  const place = (time_s) => (time_s - start_s) / (steps.at(-1).to_s - start_s || 1);
  const began = (ms) => h("time", { title: absolute(ms) }, clock(ms));
  const columns = {
    Step: ({ name, state }) => (state ? name : note(name)),
    Outcome: ({ state }) => state && badge(state),
    Began: ({ from_s }) => began(1000 * from_s),
    Lasted: ({ from_s, to_s }) => duration(to_s - from_s),
    Timeline: ({ from_s, to_s, state }) =>
      bar(place(from_s), place(to_s), toneOf(state ?? "waiting")),
  };
  const empty = run.finished_at ? "It ended before it was due." : "It is not due yet.";
  return table({ items: steps }, { columns, key: (step) => step.key, empty });
}
