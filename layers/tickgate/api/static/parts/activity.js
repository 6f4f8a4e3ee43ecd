// What a list of runs says about the recent past, as charts.

import { h } from "../app/dom.js";
import { duration, now, plural, seconds } from "../app/format.js";
import { card, note, toneOf } from "./blocks.js";
import { columns, durations, timeAxis } from "./charts.js";
import { lateness } from "./run-rows.js";

const SERIES = {
  good: "succeeded",
  bad: "failed",
  busy: "running",
  held: "waiting",
  idle: "other",
};

const dueAt = (run) => seconds(run.scheduled_for);

/** How many runs fall in each bin, by state. */
export function runsChart(runs, timeOf, axis = timeAxis(runs.map(timeOf))) {
  const stacks = axis.bins.map(([from_s, to_s]) => {
    const within = runs.filter((run) => from_s <= timeOf(run) && timeOf(run) < to_s);
    return Object.entries(SERIES).map(([tone, name]) => {
      const value = within.filter((run) => toneOf(run.state) === tone).length;
      return { value, tone, name };
    });
  });
  const label = `${plural(runs.length, "run")}, in steps of ${duration(axis.step_s)}`;
  return columns(axis, stacks, { label });
}

/** Usage, outcomes and lateness on one time axis. `latest` is a tenant's newest runs. */
export function activity(latest, usage) {
  const runs = latest.filter((run) => dueAt(run) <= now());
  if (!runs.length) return null;
  const axis = timeAxis(runs.map(dueAt));
  const tones = Object.keys(SERIES).filter((tone) =>
    runs.some((run) => toneOf(run.state) === tone),
  );
  const legend = tones.map((tone) => h("span.key", { class: tone }, SERIES[tone]));
  const figure = (title, about, chart) => h("figure", h("figcaption", title, note(about)), chart);
  const charts = [
    figure("Usage", `most in flight, of ${usage.limit}`, usageChart(runs, axis, usage)),
    figure("Runs", `due in each ${duration(axis.step_s)}`, runsChart(runs, dueAt, axis)),
    figure("Lateness", "from due to started", latenessChart(runs, axis)),
  ];
  return card(`Latest ${plural(runs.length, "run")}`, legend, h("div.charts", charts));
}

function usageChart(runs, axis, { limit, in_flight }) {
  const attempts = runs.flatMap((run) => run.attempts);
  // Behind a long line, the newest runs have not started, and would chart a busy tenant as idle.
  if (in_flight && runs.every((run) => run.state === "waiting")) {
    return h("p.empty", "All of these runs wait behind older ones.");
  }
  const spans = attempts.map(({ started_at, finished_at }) => [
    seconds(started_at),
    finished_at ? seconds(finished_at) : now(),
  ]);
  const flyingAt = (time_s) => spans.filter(([from, to]) => from <= time_s && time_s < to).length;
  const stacks = axis.bins.map(([from_s, to_s]) => {
    const starts = spans.map(([start]) => start).filter((start) => from_s < start && start < to_s);
    const value = Math.max(...[from_s, ...starts].map(flyingAt));
    return [{ value, tone: "busy", name: "in flight" }];
  });
  return columns(axis, stacks, { label: `Attempts in flight, against a limit of ${limit}`, limit });
}

function latenessChart(runs, axis) {
  const points = runs
    .map((run) => ({ time_s: dueAt(run), length_s: lateness(run), tone: toneOf(run.state) }))
    .filter(({ length_s }) => length_s !== null);
  return durations(axis, points, { label: `How late ${plural(points.length, "run")} started` });
}
