// A form that creates or replaces a resource, and never overwrites someone else's change.

import { get, request, verbatim } from "../app/api.js";
import { h, update } from "../app/dom.js";
import { sentence } from "../app/format.js";
import { go } from "../app/place.js";
import { toast } from "./actions.js";
import { button } from "./blocks.js";
import { valueOf } from "./fields.js";

/** `{}` for a new one. A key that cannot list the collection is refused before it types anything. */
export async function openForEditing(collection, name) {
  if (name) return get(`${collection}/${name}`, { reviver: verbatim });
  await get(collection, { query: { limit: 1 } });
  return {};
}

/**
 * Saves `specOf(form)` in `collection`, under the form's name. `original` is the resource as it was
 * opened, or `{}` for a new one, whose Cancel leads to `origin`.
 */
export function editor({ noun, collection, origin = collection, original, specOf }, ...content) {
  const { etag } = original;
  const problem = h("div", { role: "alert" });
  const cancel = button("Cancel", etag ? `${collection}/${original.name}` : origin);
  const buttons = h("div.actions", h("button.primary", "Save"), cancel);
  const form = h("form.card.editor", content, problem, buttons);

  async function save() {
    const name = valueOf(form, "name");
    const headers = etag ? { "If-Match": `"${etag}"` } : { "If-None-Match": "*" };
    const path = `${collection}/${encodeURIComponent(name)}`;
    await request("PUT", path, { body: specOf(form), headers });
    toast(`Saved ${name}.`);
    go(`${collection}/${name}`);
  }

  let saving = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (saving) return;
    saving = true;
    try {
      await save();
    } catch (error) {
      update(problem, h("p.notice.bad", refusal(error, noun, etag)));
    }
    saving = false;
  };
  return form;
}

function refusal(error, noun, etag) {
  if (error.status !== 412) return sentence(error.message);
  if (!etag) return `There is a ${noun} of this name already.`;
  const reload = h(
    "button.small",
    { type: "button", onclick: () => location.reload() },
    "Start again",
  );
  return [`This ${noun} has changed since you opened it, so nothing was saved. `, reload];
}
