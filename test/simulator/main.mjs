// npm run simulate -- [--seeds N] [--from S] [--trace] [--counts]
import { parseArgs } from "node:util";
import { loadSimulator } from "./load.mjs";

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "1000" },
    from: { type: "string", default: "1" },
    trace: { type: "boolean", default: false },
    counts: { type: "boolean", default: false },
  },
});
const [seeds, from] = [Number(values.seeds), Number(values.from)];
if (!Number.isInteger(seeds) || seeds < 1 || !Number.isInteger(from)) {
  console.error("--seeds needs a whole number from 1 up, and --from a whole number");
  process.exit(2);
}

process.setSourceMapsEnabled(true);
const simulate = await loadSimulator();
const counts = {};
let failures = 0;
for (let seed = from; seed < from + seeds; seed++) {
  if (seed > from && (seed - from) % 1000 === 0) console.log(`${seed - from} of ${seeds} seeds done`);
  const report = await simulate(seed);
  for (const [kind, count] of Object.entries(report.counts)) counts[kind] = (counts[kind] ?? 0) + count;
  if (values.trace) console.log(report.trace.join("\n"));
  if (report.violation === undefined) continue;
  failures++;
  console.log(`seed ${seed} failed:`, values.trace ? report.violation : report.violation.message);
}
if (values.counts) for (const kind of Object.keys(counts).sort()) console.log(String(counts[kind]).padStart(10), kind);
console.log(`${seeds - failures} of ${seeds} seeds passed, from ${from}`);
if (failures > 0) console.log("To see one: npm run simulate -- --trace --seeds 1 --from SEED");
process.exitCode = failures > 0 ? 1 : 0;
