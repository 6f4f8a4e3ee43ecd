// Which page an address shows. A page is an async function from the address to what is on screen.

import { failuresPage, overviewPage } from "../pages/overview.js";
import { runPage } from "../pages/run.js";
import { runsPage } from "../pages/runs.js";
import { sharedLimitEditorPage } from "../pages/shared-limit-editor.js";
import { sharedLimitPage, sharedLimitsPage } from "../pages/shared-limit.js";
import { tenantPage } from "../pages/tenant.js";
import { triggerEditorPage } from "../pages/trigger-editor.js";
import { triggerPage } from "../pages/trigger.js";
import { Problem } from "./api.js";
import { tenantPath } from "./place.js";

const T = "/{scheduler}/tenants/{tenant}";
const STILL = { live: false }; // A refresh would replace an editor's form.

const ROUTES = [
  ["/{scheduler}", overviewPage],
  ["/{scheduler}/runs", failuresPage],
  ["/{scheduler}/shared-limits", sharedLimitsPage],
  ["/{scheduler}/new-shared-limit", sharedLimitEditorPage, STILL],
  ["/{scheduler}/shared-limits/{limit}", sharedLimitPage],
  ["/{scheduler}/shared-limits/{limit}/edit", sharedLimitEditorPage, STILL],
  [T, tenantPage],
  [`${T}/new-trigger`, triggerEditorPage, STILL],
  [`${T}/triggers/{name}`, triggerPage],
  [`${T}/triggers/{name}/edit`, triggerEditorPage, STILL],
  [`${T}/runs`, runsPage],
  [`${T}/runs/{id}`, runPage],
];

// A name goes into the paths of requests, so it cannot be `..` or hold anything to be escaped.
const patternOf = (route) => `^${route.replace(/\{(\w+)\}/g, "(?<$1>[\\w-][\\w.:-]*)")}$`;

/** A page is given the names in its route, the `query`, and `base`: its tenant's path. */
export function resolve({ path, query }) {
  for (const [route, page, { live = true } = {}] of ROUTES) {
    const names = path.match(patternOf(route))?.groups;
    if (!names) continue;
    const base = names.tenant && tenantPath(names.scheduler, names.tenant);
    return { names, draw: () => page({ ...names, base, query }), live };
  }
  const nowhere = new Problem({ detail: "There is no page at this address", status: 404 });
  return { names: {}, draw: () => Promise.reject(nowhere), live: false };
}
