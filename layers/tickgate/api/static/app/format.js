// Numbers, durations, instants and states, in words.

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const DAY_S = 86_400;

const UNITS = Object.entries({ d: DAY_S, h: 3600, m: 60, s: 1 });
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const DATE = { weekday: "short", day: "numeric", month: "short", year: "numeric" };

const REASONS = {
  concurrency_limit: "the tenant is at its limit",
  group_limit: "its execution group is full",
  rate_limit: "held by the rate limit",
  paused: "held by a pause",
  job_missing: "its job does not exist",
  overlap: "the previous run was unfinished",
  misfire: "found too late",
  attempts_exhausted: "no attempts left",
  aborted: "the job aborted",
  lost: "lost too many times",
  requested: "on request",
  trigger_deleted: "its trigger was deleted",
};

/** Instants are handled as seconds since 1970. */
export const seconds = (instant) => Date.parse(instant) / 1000;
export const now = () => Date.now() / 1000;

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text.replace(/^./, (first) => first.toUpperCase());
/** The API's messages often start with a field's name, whose case is left alone. */
export const sentence = (text) =>
  (/^[\w.]+:/.test(text) ? text : capital(text)).replace(/(?<![.?])$/, ".");
export const words = (code) => capital(code.replaceAll("_", " "));

/** Why a run waits, or ended as it did. */
export function reason({ reason: code, shared_limit, shared_limit_error }) {
  if (shared_limit) return capital(shared_limit_error ?? `held by shared limit '${shared_limit}'`);
  return code && capital(REASONS[code] ?? code);
}

/** To two units at most: "340ms", "2.5s", "1h 5m". */
export function duration(length_s) {
  if (length_s < 0.0005) return "0s";
  if (length_s < 0.9995) return `${Math.round(length_s * 1000)}ms`;
  if (length_s < 10) return `${Number(length_s.toFixed(1))}s`;
  const whole_s = Math.round(length_s);
  const at = UNITS.findIndex(([, size]) => whole_s >= size);
  const [[unit, size], [subunit, subsize] = []] = UNITS.slice(at);
  const rest = Math.floor((whole_s % size) / subsize);
  return `${Math.floor(whole_s / size)}${unit}${rest ? ` ${rest}${subunit}` : ""}`;
}

export function relative(instant) {
  const ahead_s = Math.round(seconds(instant) - now());
  if (!ahead_s) return "now";
  return ahead_s > 0 ? `in ${duration(ahead_s)}` : `${duration(-ahead_s)} ago`;
}

export const absolute = (instant) =>
  new Date(instant).toLocaleString("en-GB", { ...DATE, ...CLOCK, timeZoneName: "short" });

export const clock = (instant) => new Date(instant).toLocaleTimeString("en-GB", CLOCK);

export const day = (instant) =>
  new Date(instant).toLocaleDateString("en-GB", { day: "numeric", month: "short" });

/** As a `datetime-local` field wants it. */
export function wallClock(instant) {
  const date = new Date(instant);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
