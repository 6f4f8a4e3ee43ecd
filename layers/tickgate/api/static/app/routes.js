// Which page an address shows. A page is an async function from the address to what is on screen.

import { failuresPage, overviewPage } from "../pages/overview.js";
import { planEditorPage } from "../pages/plan-editor.js";
import { planTriggerPage } from "../pages/plan-trigger.js";
import { planPage, plansPage } from "../pages/plan.js";
import { runPage } from "../pages/run.js";
import { runsPage } from "../pages/runs.js";
import { sharedLimitEditorPage } from "../pages/shared-limit-editor.js";
import { sharedLimitPage, sharedLimitsPage } from "../pages/shared-limit.js";
import { tenantPage } from "../pages/tenant.js";
import { planTriggerEditorPage, triggerEditorPage } from "../pages/trigger-editor.js";
import { triggerPage } from "../pages/trigger.js";
import { Problem } from "./api.js";
import { tenantPath } from "./place.js";

const T = "/{scheduler}/tenants/{tenant}";
const P = "/{scheduler}/plans/{plan}";

// The seconds between a page's refreshes.
const OFTEN = 5;
const SELDOM = 60; // Each showing reads every tenant of a plan.
const NEVER = 0; // It would replace an editor's form.

const ROUTES = [
  ["/{scheduler}", overviewPage],
  ["/{scheduler}/runs", failuresPage],
  ["/{scheduler}/shared-limits", sharedLimitsPage],
  ["/{scheduler}/new-shared-limit", sharedLimitEditorPage, NEVER],
  ["/{scheduler}/shared-limits/{limit}", sharedLimitPage],
  ["/{scheduler}/shared-limits/{limit}/edit", sharedLimitEditorPage, NEVER],
  ["/{scheduler}/plans", plansPage],
  ["/{scheduler}/new-plan", planEditorPage, NEVER],
  [P, planPage],
  [`${P}/edit`, planEditorPage, NEVER],
  [`${P}/new-trigger`, planTriggerEditorPage, NEVER],
  [`${P}/triggers/{name}`, planTriggerPage, SELDOM],
  [`${P}/triggers/{name}/edit`, planTriggerEditorPage, NEVER],
  [T, tenantPage],
  [`${T}/new-trigger`, triggerEditorPage, NEVER],
  [`${T}/triggers/{name}`, triggerPage],
  [`${T}/triggers/{name}/edit`, triggerEditorPage, NEVER],
  [`${T}/runs`, runsPage],
  [`${T}/runs/{id}`, runPage],
];

// A name goes into the paths of requests, so it cannot be `..` or hold anything to be escaped.
const patternOf = (route) => `^${route.replace(/\{(\w+)\}/g, "(?<$1>[\\w-][\\w.:-]*)")}$`;

/** A page is given the names in its route, the `query`, and `base`: its tenant's path. */
export function resolve({ path, query }) {
  for (const [route, page, refresh_s = OFTEN] of ROUTES) {
    const names = path.match(patternOf(route))?.groups;
    if (!names) continue;
    const base = names.tenant && tenantPath(names.scheduler, names.tenant);
    return { names, draw: () => page({ ...names, base, query }), refresh_s };
  }
  const nowhere = new Problem({ detail: "There is no page at this address", status: 404 });
  return { names: {}, draw: () => Promise.reject(nowhere), refresh_s: NEVER };
}
