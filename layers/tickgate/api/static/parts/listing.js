// A page of a list: its table, its filters, and the way to the next page.

import { debounced, h } from "../app/dom.js";
import { sentence } from "../app/format.js";
import { here, hrefHere, refine } from "../app/place.js";
import { options } from "./blocks.js";

/** `columns` maps each heading to a function from an item to its cell. */
export function table(page, { columns, key, empty }) {
  if (page.refusal) return h("p.empty", sentence(page.refusal.message));
  if (!page.items.length) {
    return h(
      "p.empty",
      page.next ? "None so far. There is more to search on the next page." : empty,
    );
  }
  const labels = Object.keys(columns);
  const cell = (item) => (label) =>
    h("td", { "data-label": label }, h("div", columns[label](item)));
  const row = (item, at) => h("tr", { "data-key": key(item, at) }, labels.map(cell(item)));
  const headings = labels.map((label) => h("th", { scope: "col", "data-label": label }, label));
  return h("table", h("thead", h("tr", headings)), h("tbody", page.items.map(row)));
}

export function pager({ next }) {
  const { cursor } = here().query;
  if (!cursor && !next) return null;
  const turn = (text, to) => h("a.button.small", { href: hrefHere({ cursor: to }) }, text);
  const turns = [cursor && turn("First page", null), next && turn("Next page", next)];
  return h("nav.pager", { "aria-label": "Pages" }, turns);
}

/** A field that edits the query parameter `name`. */
export function textFilter(name, label) {
  const oninput = debounced(({ target }) => {
    if (target.isConnected) refine({ [name]: target.value.trim() });
  });
  const typing = { type: "search", autocapitalize: "none", spellcheck: "false", oninput };
  const value = here().query[name];
  return h("input", { "aria-label": label, placeholder: label, value, ...typing });
}

/** A menu that sets the query parameter `name`. */
export function choiceFilter(name, label, choices) {
  const onchange = ({ target }) => refine({ [name]: target.value });
  return h("select", { "aria-label": label, onchange }, options(choices, here().query[name]));
}
