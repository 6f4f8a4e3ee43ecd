// Saving a plan, once the user has seen whom the change would reach.

import { request } from "../app/api.js";
import { h, update } from "../app/dom.js";
import { count, plural, sentence } from "../app/format.js";
import { ask } from "./actions.js";
import { put } from "./editor.js";

const FAILURES_LISTED = 3;

/** Writes `plan`, as it was read, with these changes. Answers with null if the user declines. */
export async function savePlan(path, plan, changes, question = `Change plan ${plan.name}?`) {
  const { name, tenants, rollout, changed, etag, ...spec } = plan;
  const body = { ...spec, ...changes };
  if (etag && !(await approved(path, body, question))) return null;
  return put(path, body, { noun: "plan", etag });
}

/** The first page of the dry run also validates. The rest are counted while the user reads. */
async function approved(path, body, question) {
  const dryRun = (cursor) => request("POST", `${path}/dry-run`, { body, query: { cursor } });
  const pages = [await dryRun()];
  const report = h("div.report", { "aria-live": "polite" }, outcome(pages));
  const consequence = "The change reaches the plan's tenants in the background.";
  const answer = ask({ question, consequence, fields: report, yes: "Save and roll out" });
  try {
    while (pages.at(-1).next && report.isConnected) {
      pages.push(await dryRun(pages.at(-1).next));
      update(report, outcome(pages));
    }
  } catch (error) {
    update(report, outcome(pages, `${sentence(error.message)} The rest were not counted.`));
  }
  return answer;
}

function outcome(pages, unfinished = "Still counting…") {
  const sum = (measure) => pages.reduce((total, page) => total + page[measure], 0);
  const [tenants, changed, detached, failed] = ["tenants", "changed", "detached", "failed"].map(
    sum,
  );
  const failures = pages.flatMap((page) => page.failures).slice(0, FAILURES_LISTED);
  const failure = ({ tenant, error }) => h("p.note", `${tenant}: `, h("bdi", error));
  return [
    h("h3", `${count(changed)} of ${plural(tenants, "tenant")} would change.`),
    pages.at(-1).next && h("p.notice.held", unfinished),
    detached > 0 && h("p", `${count(detached)} would keep their own, detached version.`),
    failed > 0 && h("p.bad", `${count(failed)} would lack some of the plan.`),
    failures.map(failure),
  ];
}
