// Creates or edits a trigger, with a preview that follows the typing. It never refreshes itself.

import { openTenant } from "../app/access.js";
import { Problem, get, preview, request, verbatim } from "../app/api.js";
import { debounced, h, update } from "../app/dom.js";
import { sentence } from "../app/format.js";
import { go, href } from "../app/place.js";
import { toast } from "../parts/actions.js";
import { card, heading, instants } from "../parts/blocks.js";
import { isReadable, mayEdit } from "../parts/trigger-actions.js";
import { scheduleOf, showKind, specOf, triggerFields, valueOf } from "../parts/trigger-form.js";

export async function editorPage({ base, name }) {
  const [{ tenant, may }, trigger] = await Promise.all([
    openTenant(base),
    name ? get(`${base}/triggers/${name}`, { reviver: verbatim }) : {},
  ]);
  if (!(name ? isReadable(trigger) && mayEdit(trigger, may) : may.write)) {
    throw new Problem({ detail: "This key cannot write this trigger", status: 403 });
  }
  const problem = h("div", { role: "alert" });
  const back = h("a.button", { href: href(name ? `${base}/triggers/${name}` : base) }, "Cancel");
  const buttons = h("div.actions", h("button.primary", "Save"), back);
  const outlook = h("div", { "aria-live": "polite" });
  const { what, when, policies } = triggerFields(trigger, tenant);
  const aside = card("Preview", null, outlook);
  const form = h("form.card.editor", what, when, aside, policies, problem, buttons);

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

  let saving = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (saving) return;
    saving = true;
    try {
      await save(form, base, trigger.etag);
    } catch (error) {
      update(problem, h("p.notice.bad", refusal(error, name)));
    }
    saving = false;
  };

  showKind(form);
  await showPreview();
  return [heading({ title: name ? `Edit ${name}` : "New trigger" }), form];
}

async function save(form, base, etag) {
  const name = valueOf(form, "name") ?? "";
  const path = `${base}/triggers/${encodeURIComponent(name)}`;
  const headers = etag ? { "If-Match": `"${etag}"` } : { "If-None-Match": "*" };
  await request("PUT", path, { body: specOf(form), headers });
  toast(`Saved ${name}.`);
  go(`${base}/triggers/${name}`);
}

function refusal(error, name) {
  if (error.status !== 412) return sentence(error.message);
  if (!name) return "There is a trigger of this name already.";
  const reload = h(
    "button.small",
    { type: "button", onclick: () => location.reload() },
    "Start again",
  );
  return ["This trigger has changed since you opened it, so nothing was saved. ", reload];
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
