// Where the user is. The address after `#` is the resource's path in the API, and holds every
// filter, so that any view can be bookmarked or sent to a colleague.

import { withQuery } from "./api.js";

export function here() {
  const [path, search] = location.hash.slice(1).split("?");
  return { path: path.replace(/\/$/, ""), query: Object.fromEntries(new URLSearchParams(search)) };
}

export const tenantPath = (scheduler, tenant) => `/${scheduler}/tenants/${tenant}`;
export const planPath = (scheduler, plan) => `/${scheduler}/plans/${plan}`;
export const limitPath = (scheduler, name) => `/${scheduler}/shared-limits/${name}`;
export const href = (path, query = {}) => `#${withQuery(path, query)}`;
export const hrefHere = (changes) => href(here().path, { ...here().query, ...changes });

export function go(path) {
  location.hash = href(path);
}

/** Change the filters without leaving the view, or the field being typed in. */
export function refine(changes) {
  history.replaceState(null, "", hrefHere({ ...changes, cursor: null }));
  refresh();
}

export const refresh = () => dispatchEvent(new Event("refresh"));
