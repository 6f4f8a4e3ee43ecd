// The HTTP API, and the key that opens it.

const KEY = "tickgate.key";
const TIMEOUT_MS = 30_000;
const REQUESTS_PER_PAGE = 4;

export class Problem extends Error {
  constructor({ detail, status, code }) {
    super(detail);
    Object.assign(this, { status, code });
  }
}

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (value) => sessionStorage.setItem(KEY, value),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A reviver for users' data: 9007199254740993 and 1.0 must be shown and saved as they came. */
export const verbatim = (_, value, { source }) =>
  typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value;

export function withQuery(path, query) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return given.size ? `${path}?${given}` : path;
}

/** A path with a leading slash starts at `v1/schedulers`, as the dashboard's own addresses do. */
export async function request(method, path, { query = {}, body, headers, reviver } = {}) {
  const url = withQuery(path.startsWith("/") ? `v1/schedulers${path}` : `v1/${path}`, query);
  const response = await fetch(url, {
    method,
    headers: { Authorization: `Bearer ${key.get()}`, ...headers },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Problem({ detail: "The API did not answer" });
  });
  if (response.status === 204) return null;
  if (response.ok) return JSON.parse(await response.text(), reviver);
  // API Gateway's own refusals, such as throttling, are not problem documents.
  if (response.headers.get("Content-Type") !== "application/problem+json") {
    throw new Problem({ detail: `The API answered ${response.status}`, status: response.status });
  }
  throw new Problem(await response.json());
}

export const get = (path, options) => request("GET", path, options);
export const post = (path, body = {}) => request("POST", path, { body });

/**
 * Up to `limit` items. The API's pages may be short and still have a `next`, so this follows a few.
 * A filter that the API refuses gives an empty page with a `refusal`, and the view stays usable.
 */
export async function list(path, { limit, cursor, ...filters }) {
  const page = { items: [], next: cursor };
  try {
    for (let requests = 0; requests < REQUESTS_PER_PAGE; requests++) {
      const query = { ...filters, cursor: page.next, limit: limit - page.items.length };
      const { items, next } = await get(path, { query });
      page.items.push(...items);
      page.next = next;
      if (!next || page.items.length >= limit) break;
    }
    return page;
  } catch (error) {
    if (error.status !== 422) throw error;
    return { items: [], next: null, refusal: error };
  }
}

/** The next instants of a schedule, read as this tenant would read it. */
export function preview(schedule, tenant, { count }) {
  const zoned = "cron" in schedule || "rrule" in schedule;
  const timezone = zoned ? (schedule.timezone ?? tenant.timezone) : undefined;
  return post("preview", { schedule: { ...schedule, timezone }, count });
}
