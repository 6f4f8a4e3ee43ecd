// What the key may do. This only chooses what to offer: the API decides.

import { get, list } from "./api.js";

/** The key's `id`, `role`, `scheduler` and `tenant`. */
export const me = {};

export const identify = async () => Object.assign(me, await get("me"));
export const isAdmin = () => me.role === "admin";

/** The tenant at `path`, and `may`: what this key can do there. */
export async function openTenant(path) {
  const [tenant, jobs] = await Promise.all([
    get(path),
    me.role === "operator" ? list(`${path}/jobs`, { limit: 1000 }) : { items: [] },
  ]);
  const write = me.role !== "viewer" && tenant.state !== "deleting";
  const isOwn = (name) => jobs.items.some((job) => job.name === name && !job.changed.admin);
  const isAllowed = (name) => tenant.allow.jobs.some((pattern) => matches(name, pattern));
  const may = {
    write,
    /** Change what the key in this stamp did. */
    override: (stamp) => write && (isAdmin() || !stamp?.admin),
    use: (job) => write && (isAdmin() || isOwn(job) || isAllowed(job)),
  };
  return { tenant, may };
}

/** `*` matches any text. A regular expression would take exponential time over many of them. */
function matches(name, pattern) {
  const [first, ...parts] = pattern.split("*");
  if (!parts.length) return name === pattern;
  const last = parts.pop();
  let at = first.length;
  for (const part of parts) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.startsWith(first) && name.slice(at).endsWith(last);
}
