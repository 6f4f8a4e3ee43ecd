// Reads one simulation a line, and writes IAM's verdict on each.
const { createInterface } = require("node:readline");
const { runSimulation } = require("@cloud-copilot/iam-simulate");

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const answer = await runSimulation(JSON.parse(line), {});
    console.log(answer.overallResult ?? JSON.stringify(answer.errors));
  }
})();
