// A tenant's runs, filtered.

import { list } from "../app/api.js";
import { DAY_S, now, words } from "../app/format.js";
import { card, heading } from "../parts/blocks.js";
import { choiceFilter, pager, textFilter } from "../parts/listing.js";
import { runTable } from "../parts/run-rows.js";

const RUNS = 50;
const STATES = "scheduled waiting reserved running retrying succeeded failed cancelled skipped";
const PERIODS_S = { hour: 3600, day: DAY_S, week: 7 * DAY_S };

export async function runsPage({ tenant, base, query: { state, trigger, job, last, cursor } }) {
  const since = PERIODS_S[last] > 0 && new Date(1000 * (now() - PERIODS_S[last])).toISOString();
  const runs = await list(`${base}/runs`, { state, trigger, job, since, cursor, limit: RUNS });
  const choices = (values, text) => Object.fromEntries(values.map((each) => [each, text(each)]));
  const periods = choices(Object.keys(PERIODS_S), (period) => `Last ${period}`);
  const filters = [
    choiceFilter("state", "State", { "": "Any state", ...choices(STATES.split(" "), words) }),
    choiceFilter("last", "Period", { "": "Any time", ...periods }),
    textFilter("trigger", "Trigger name"),
    textFilter("job", "Job name"),
  ];
  const empty = state || trigger || job || since ? "No run matches." : "Nothing has run yet.";
  return [
    heading({ title: `Runs of ${tenant}` }),
    card("Newest first", filters, runTable(runs, base, empty), pager(runs)),
  ];
}
