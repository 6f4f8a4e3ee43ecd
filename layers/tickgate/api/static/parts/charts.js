// Charts in SVG. Places are percentages, so a chart fits any width and its text keeps its size.

import { h, svg } from "../app/dom.js";
import { DAY_S, clock, count, day, duration, now } from "../app/format.js";

const FEWEST_BINS = 24;
const MOST_BINS = 48;
const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200];

const percent = (fraction) => `${(100 * fraction).toFixed(2)}%`;

/** A horizontal bar from `start` to `end`, on a track that runs from 0 to 1. */
export function bar(start, end, tone) {
  const width = Math.min(1, Math.max(end - start, 0.01));
  const mark = { x: percent(Math.min(start, 1 - width)), width: percent(width), class: tone };
  return svg(
    "svg.bar",
    { "aria-hidden": "true" },
    svg("rect.track", { width: "100%", height: "100%", rx: 3 }),
    end > start && svg("rect", { ...mark, height: "100%", rx: 3 }),
  );
}

export const meter = (value, most, tone, text) =>
  h("span.meter", bar(0, value && value / Math.max(most, value), tone), h("span", text));

export const gauge = (used, limit) =>
  meter(used, limit, "busy", `${count(used)} / ${count(limit)}`);

/** Equal bins, of a round length, from the earliest of these times until now. */
export function timeAxis(times_s) {
  const last_s = Math.max(now(), ...times_s);
  const span_s = last_s - Math.min(last_s, ...times_s);
  const least_s = span_s / (MOST_BINS - 1);
  const step_s = STEPS_S.find((step) => step >= least_s) ?? Math.ceil(least_s / DAY_S) * DAY_S;
  const length = Math.max(FEWEST_BINS, Math.ceil(span_s / step_s) + 1);
  const length_s = length * step_s;
  const start_s = (Math.floor(last_s / step_s) + 1) * step_s - length_s;
  const bins = Array.from({ length }, (_, at) => start_s + at * step_s);
  return {
    step_s,
    bins: bins.map((from_s) => [from_s, from_s + step_s]),
    place: (time_s) => (time_s - start_s) / length_s,
    label: (fraction) => (length_s > DAY_S ? day : clock)(1000 * (start_s + fraction * length_s)),
  };
}

/** `stacks` has a list of `{ value, tone, name }` for each bin. `limit` is drawn as a line. */
export function columns(axis, stacks, { label, limit }) {
  const totals = stacks.map((stack) => stack.reduce((sum, { value }) => sum + value, 0));
  const top = 2 * Math.ceil(Math.max(1, limit ?? 0, ...totals) / 2);
  const marks = stacks.map((stack, at) => {
    const across = {
      x: percent((at + 0.12) / stacks.length),
      width: percent(0.76 / stacks.length),
    };
    let below = 0;
    return stack
      .filter(({ value }) => value)
      .map(({ value, tone, name }) => {
        below += value;
        const up = { y: percent(1 - below / top), height: percent(value / top) };
        const tip = svg("title", `${axis.label(at / stacks.length)}: ${count(value)} ${name}`);
        return svg("rect", { ...across, ...up, class: tone }, tip);
      });
  });
  const line = limit === undefined ? null : rule("line.limit", limit / top);
  return frame(axis, label, (fraction) => count(fraction * top), [marks, line]);
}

/** Each point is `{ time_s, length_s, tone }`. */
export function durations(axis, points, { label }) {
  const most_s = Math.max(...points.map(({ length_s }) => length_s));
  const top_s = 2 * ([0.05, 0.1, 0.25, 0.5, ...STEPS_S].find((s) => 2 * s >= most_s) ?? most_s / 2);
  const marks = points.map(({ time_s, length_s, tone }) => {
    const centre = { cx: percent(axis.place(time_s)), cy: percent(1 - length_s / top_s) };
    const tip = svg("title", `${clock(1000 * time_s)}: ${duration(length_s)}`);
    return svg("circle", { ...centre, r: 2.5, class: tone }, tip);
  });
  return frame(axis, label, (fraction) => duration(fraction * top_s), marks);
}

function rule(selector, fraction) {
  const y = percent(1 - fraction);
  return svg(selector, { x1: 0, x2: "100%", y1: y, y2: y });
}

function frame(axis, label, valueAt, marks) {
  const scales = ["start", "middle", "end"].map((anchor, at) => {
    const fraction = at / 2;
    const side = { x: -8, y: percent(1 - fraction), dy: 4, "text-anchor": "end" };
    const foot = { x: percent(fraction), y: "100%", dy: 17, "text-anchor": anchor };
    return [
      rule("line", fraction),
      svg("text", side, valueAt(fraction)),
      svg("text", foot, axis.label(fraction)),
    ];
  });
  return h("div.chart", svg("svg", { role: "img", "aria-label": label }, scales, svg("g", marks)));
}
