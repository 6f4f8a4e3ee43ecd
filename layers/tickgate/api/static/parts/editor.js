// A form that creates or replaces a resource, and never overwrites someone else's change.

import { Problem, get, request, verbatim } from "../app/api.js";
import { h, update } from "../app/dom.js";
import { sentence } from "../app/format.js";
import { go } from "../app/place.js";
import { toast } from "./actions.js";
import { button } from "./blocks.js";
import { valueOf } from "./fields.js";

/** `{}` for a new one. A key that cannot list them is refused before it types anything. */
export async function openForEditing(collection, name) {
  if (name) return get(`${collection}/${name}`, { reviver: verbatim });
  await get(collection, { query: { limit: 1 } });
  return {};
}

/** Writes only if the resource still has this `etag`, or, without one, does not exist yet. */
export async function put(path, body, { noun, etag }) {
  const headers = etag ? { "If-Match": `"${etag}"` } : { "If-None-Match": "*" };
  try {
    return await request("PUT", path, { body, headers });
  } catch (error) {
    if (error.status !== 412) throw error;
    if (!etag) throw taken(noun);
    const detail = `This ${noun} has changed since you opened it, so nothing was saved`;
    throw new Problem({ detail, code: "stale" });
  }
}

export const taken = (noun) => new Problem({ detail: `There is a ${noun} of this name already` });

/**
 * Edits `name` in `collection`, or makes a new one, whose Cancel leads to `origin`.
 * `save(form, path)` answers with what it saved, or with nothing if the user thought better of it.
 */
export function editor({ collection, origin = collection, name, save }, ...content) {
  const problem = h("div", { role: "alert" });
  const cancel = button("Cancel", name ? `${collection}/${name}` : origin);
  const buttons = h("div.actions", h("button.primary", "Save"), cancel);
  const form = h("form.card.editor", content, problem, buttons);

  let saving = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (saving) return;
    saving = true;
    update(problem);
    try {
      const typed = valueOf(form, "name");
      if (await save(form, `${collection}/${encodeURIComponent(typed)}`)) {
        toast(`Saved ${typed}.`);
        go(`${collection}/${typed}`);
      }
    } catch (error) {
      update(
        problem,
        h("p.notice.bad", sentence(error.message), error.code === "stale" && again()),
      );
    }
    saving = false;
  };
  return form;
}

const again = () => [
  " ",
  h("button.small", { type: "button", onclick: () => location.reload() }, "Start again"),
];
