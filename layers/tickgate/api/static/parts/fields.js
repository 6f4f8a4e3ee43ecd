// The fields of a form, and reading them back.

import { verbatim } from "../app/api.js";
import { h } from "../app/dom.js";
import { options } from "./blocks.js";

const CODE = { autocapitalize: "none", autocomplete: "off", spellcheck: "false" };
// The API judges the rest. A name like `..` would never reach it as a name.
const NAME = { required: true, pattern: "\\s*\\w.*", title: "Start with a letter, digit or _" };

export const field = (label, control, more = {}) => h("label.field", more, label, control);
export const group = (legend, ...fields) => h("fieldset", h("legend", legend), fields);

/** Controls that start with these values. What has a name already cannot be renamed. */
export function controls(values) {
  const input = (name, more) => h("input", { name, value: values[name], ...CODE, ...more });
  const text = (data = {}) => (Object.keys(data).length ? JSON.stringify(data, null, 2) : "");
  const area = (name, more, value = values[name]) =>
    h("textarea.code", { name, rows: 3, ...CODE, ...more }, value);
  return {
    input,
    area,
    name: (existing) => input("name", { ...NAME, readonly: Boolean(existing) }),
    lines: (name, more) => area(name, more, values[name]?.join("\n")),
    number: (name, more) => input(name, { type: "number", ...more }),
    object: (name, more) => area(name, { placeholder: "{}", ...more }, text(values[name])),
    select: (name, choices) => h("select", { name }, options(choices, values[name])),
  };
}

/** A field that is left empty is left out, and takes the API's default. */
export const valueOf = (form, name) => new FormData(form).get(name)?.trim() || undefined;

export const numberOf = (form, name) => valueOf(form, name) && Number(valueOf(form, name));

export const linesOf = (form, name) => valueOf(form, name)?.split(/\s*\n\s*/);

export function objectOf(form, name) {
  try {
    return JSON.parse(valueOf(form, name) ?? "{}", verbatim);
  } catch (error) {
    throw new Error(`${name}: expected JSON: ${error.message}`);
  }
}

export function rateFields(rate) {
  const { input, number } = controls(rate ?? {});
  return [
    field("Rate: starts", number("count", { placeholder: "No limit" })),
    field("Rate: per", input("per", { placeholder: "A duration, such as 1m" })),
  ];
}

/** Half a rate is sent as it is, so that the API says what is missing. */
export function rateOf(form) {
  const [count, per] = [numberOf(form, "count"), valueOf(form, "per")];
  return count === undefined && !per ? undefined : { count, per };
}
