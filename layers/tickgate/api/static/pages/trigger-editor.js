// Creates or edits a trigger, a tenant's or a plan's, with a preview that follows the typing.

import { openTenant } from "../app/access.js";
import { Problem, get, preview, verbatim } from "../app/api.js";
import { debounced, h, update } from "../app/dom.js";
import { sentence } from "../app/format.js";
import { planPath } from "../app/place.js";
import { card, heading, instants, link } from "../parts/blocks.js";
import { editor, put, taken } from "../parts/editor.js";
import { valueOf } from "../parts/fields.js";
import { savePlan } from "../parts/plan-saving.js";
import { isReadable, mayEdit } from "../parts/trigger-actions.js";
import { scheduleOf, showKind, specOf, triggerFields } from "../parts/trigger-form.js";

export async function triggerEditorPage({ scheduler, base, name }) {
  const [{ tenant, may }, trigger] = await Promise.all([
    openTenant(base),
    name ? get(`${base}/triggers/${name}`, { reviver: verbatim }) : {},
  ]);
  if (!(name ? isReadable(trigger) && mayEdit(trigger, may) : may.write)) {
    throw new Problem({ detail: "This key cannot write this trigger", status: 403 });
  }
  const save = (form, path) => put(path, specOf(form), { noun: "trigger", etag: trigger.etag });
  return [
    heading({ title: name ? `Edit ${name}` : "New trigger" }),
    trigger.plan && !trigger.detached && detachWarning(trigger, scheduler),
    await triggerForm(trigger, tenant, base, save),
  ];
}

function detachWarning({ name, plan }, scheduler) {
  return h(
    "p.notice.held",
    h("strong", `An edit detaches this trigger from plan ${plan}.`),
    " It then misses the plan's changes, until it is reset. ",
    link("Edit it for every tenant instead", `${planPath(scheduler, plan)}/triggers/${name}/edit`),
  );
}

export async function planTriggerEditorPage({ scheduler, plan: planName, name }) {
  const path = planPath(scheduler, planName);
  const plan = await get(path, { reviver: verbatim });
  const has = (each) => Object.hasOwn(plan.triggers, each);
  if (name && !has(name)) {
    throw new Problem({ detail: `Plan ${planName} has no trigger ${name}`, status: 404 });
  }
  const original = name ? plan.triggers[name] : {};
  function save(form) {
    const typed = valueOf(form, "name");
    if (!name && has(typed)) throw taken("trigger");
    const triggers = { ...plan.triggers, [typed]: { ...original, ...specOf(form) } };
    return savePlan(path, plan, { triggers });
  }
  const about = `For every tenant of ${planName}, each with its own zone, H and jitter`;
  return [
    heading({ title: name ? `Edit ${name}` : "New trigger", about }),
    await triggerForm({ ...original, name }, plan, path, save),
  ];
}

/** `owner` is the tenant or the plan, which is at the path `origin`. */
async function triggerForm(trigger, owner, origin, save) {
  const outlook = h("div", { "aria-live": "polite" });
  const defaultZone = owner.triggers ? "Each tenant's own" : owner.timezone;
  const { what, when, policies } = triggerFields(trigger, defaultZone);
  const resource = { collection: `${origin}/triggers`, origin, name: trigger.name, save };
  const form = editor(resource, what, when, card("Preview", null, outlook), policies);

  const previewSoon = debounced(showPreview);
  async function showPreview() {
    const asked = () => JSON.stringify(scheduleOf(form));
    const before = asked();
    const content = await previewOf(form, owner);
    if (asked() === before) update(outlook, content);
  }
  form.oninput = () => {
    showKind(form);
    previewSoon();
  };

  showKind(form);
  await showPreview();
  return form;
}

async function previewOf(form, owner) {
  const schedule = scheduleOf(form);
  if (Object.values(schedule).includes(""))
    return h("p.empty", "Type a schedule to see its times.");
  try {
    const { description, next } = await preview(schedule, owner, { count: 6 });
    return [
      h("p.body.reading", description),
      instants(next),
      h("p.body.note", "Counted from now, without the start, end, calendar and jitter."),
    ];
  } catch (error) {
    return h("div.body", h("p.notice.bad", h("bdi", sentence(error.message))));
  }
}
