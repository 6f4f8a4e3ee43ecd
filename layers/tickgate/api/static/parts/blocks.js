// The small pieces that every page is made of.

import { isAdmin } from "../app/access.js";
import { h } from "../app/dom.js";
import { absolute, relative, words } from "../app/format.js";
import { href, planPath } from "../app/place.js";

const TONES = {
  good: ["active", "succeeded"],
  bad: ["failed", "error", "timed_out", "lost", "deleting"],
  held: ["waiting", "retrying", "paused"],
  busy: ["running", "reserved", "provisioning"],
};

/** The colour of a state, as a class. */
export const toneOf = (state) =>
  Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "idle";

export const badge = (state) => h("span.badge", { class: toneOf(state) }, words(state));
export const link = (text, path, query) => h("a", { href: href(path, query) }, text);
export const button = (text, path) => h("a.button", { href: href(path) }, text);
export const note = (...text) => h("span.note", text);
export const nothing = () => h("span.faint", "–");

/** To a plan, or to one of its triggers. Those pages show other tenants, so are for admins. */
export function planLink(scheduler, plan, trigger) {
  const path = planPath(scheduler, plan);
  return isAdmin() ? link(plan, trigger ? `${path}/triggers/${trigger}` : path) : plan;
}

/** Users' prose, kept from turning the text around it right to left. */
export const quoted = (text) => h("q", h("bdi", text));

export const when = (instant) =>
  h("time", { datetime: instant, title: absolute(instant) }, relative(instant));
export const exactly = (instant) =>
  h("time", { datetime: instant, title: instant }, absolute(instant));

export function instants(list) {
  const items = list.map((instant) => h("li", exactly(instant), note(when(instant))));
  return h("ol.instants", items);
}

export function stamp({ admin, key, at }) {
  if (key === "plan") return ["its plan, ", when(at)];
  return [admin ? "admin key " : "key ", h("code", key), ", ", when(at)];
}

export function heading({ title, state, about, actions = [] }) {
  const name = h("div.title", h("h1", title), state && badge(state));
  return h("div.heading", h("div", name, about && h("p.note", about)), h("div.actions", actions));
}

export function card(title, tools, ...content) {
  const top = h("header", h("h2", title), h("div.actions", tools));
  return h("section.card", { "aria-label": title }, top, content);
}

export function pauseNotice(pause, subject) {
  const why = pause.reason && [": ", quoted(pause.reason)];
  return h("p.notice.held", h("strong", `${subject} paused`), " by ", stamp(pause.by), why);
}

export function figures(...entries) {
  const figure = ({ label, value, detail, tone }) =>
    h("div", h("dt", label), h("dd.value", { class: tone }, value), h("dd.note", detail));
  return h("dl.card.figures", entries.map(figure));
}

/** Labelled values. Those that are absent are left out. */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value);
  const fact = ([label, value]) => h("div", { "data-key": label }, h("dt", label), h("dd", value));
  return h("dl.facts", given.map(fact));
}

/** `choices` maps each value to its text. */
export function options(choices, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return Object.entries(choices).map(option);
}

export const json = (data) =>
  Object.keys(data).length ? h("pre", JSON.stringify(data, null, 2)) : null;
