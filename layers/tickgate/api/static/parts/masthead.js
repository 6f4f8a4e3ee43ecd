// The bar at the top: where the user is, and whose key this is.

import { isAdmin, me } from "../app/access.js";
import { h } from "../app/dom.js";
import { go, href, planPath, tenantPath } from "../app/place.js";

export const brand = () => h("a.brand", { href: "#" }, "Tickgate");

export function masthead({ scheduler, tenant, id, limit, plan }, schedulers, signOut) {
  const base = tenantPath(scheduler, tenant);
  const crumb = (text, path) => h("a", { href: href(path) }, text);
  return [
    brand(),
    h(
      "nav",
      { "aria-label": "Breadcrumbs" },
      scheduler && (isAdmin() ? crumb(scheduler, `/${scheduler}`) : h("span", scheduler)),
      limit && crumb("shared limits", `/${scheduler}/shared-limits`),
      plan && [crumb("plans", `/${scheduler}/plans`), crumb(plan, planPath(scheduler, plan))],
      tenant && crumb(tenant, base),
      id && crumb("runs", `${base}/runs`),
    ),
    schedulers.length > 1 ? chooser(schedulers, scheduler) : null,
    h("span.scope", { title: `Key ${me.id}` }, scope()),
    h("button.small", { onclick: signOut }, "Sign out"),
  ];
}

function scope() {
  if (isAdmin()) return `Admin of ${me.scheduler ?? "all schedulers"}`;
  return `${me.role === "viewer" ? "Viewer" : "Operator"} of ${me.tenant}`;
}

function chooser(schedulers, current) {
  const onchange = ({ target }) => go(`/${target.value}`);
  const options = schedulers.map((name) => h("option", { selected: name === current }, name));
  return h("select", { "aria-label": "Scheduler", "data-key": current, onchange }, options);
}
