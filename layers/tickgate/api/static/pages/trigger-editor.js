// Creates or edits a trigger, with a preview that follows the typing. It never refreshes itself.

import { openTenant } from "../app/access.js";
import { Problem, get, preview, verbatim } from "../app/api.js";
import { debounced, h, update } from "../app/dom.js";
import { sentence } from "../app/format.js";
import { card, heading, instants } from "../parts/blocks.js";
import { editor } from "../parts/editor.js";
import { isReadable, mayEdit } from "../parts/trigger-actions.js";
import { scheduleOf, showKind, specOf, triggerFields } from "../parts/trigger-form.js";

export async function triggerEditorPage({ base, name }) {
  const [{ tenant, may }, trigger] = await Promise.all([
    openTenant(base),
    name ? get(`${base}/triggers/${name}`, { reviver: verbatim }) : {},
  ]);
  if (!(name ? isReadable(trigger) && mayEdit(trigger, may) : may.write)) {
    throw new Problem({ detail: "This key cannot write this trigger", status: 403 });
  }
  const outlook = h("div", { "aria-live": "polite" });
  const { what, when, policies } = triggerFields(trigger, tenant);
  const aside = card("Preview", null, outlook);
  const where = { collection: `${base}/triggers`, origin: base };
  const resource = { noun: "trigger", ...where, original: trigger, specOf };
  const form = editor(resource, what, when, aside, policies);

  const previewSoon = debounced(showPreview);
  async function showPreview() {
    const asked = () => JSON.stringify(scheduleOf(form));
    const before = asked();
    const content = await previewOf(form, tenant);
    if (asked() === before) update(outlook, content);
  }
  form.oninput = () => {
    showKind(form);
    previewSoon();
  };

  showKind(form);
  await showPreview();
  return [heading({ title: name ? `Edit ${name}` : "New trigger" }), form];
}

async function previewOf(form, tenant) {
  const schedule = scheduleOf(form);
  if (Object.values(schedule).includes(""))
    return h("p.empty", "Type a schedule to see its times.");
  try {
    const { description, next } = await preview(schedule, tenant, { count: 6 });
    return [
      h("p.body.reading", description),
      instants(next),
      h("p.body.note", "Counted from now, without the start, end, calendar and jitter."),
    ];
  } catch (error) {
    return h("div.body", h("p.notice.bad", h("bdi", sentence(error.message))));
  }
}
