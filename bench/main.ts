import { writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { type Bar, drawRatios } from "./chart.ts";
import { startLocalBroker } from "./local-broker.ts";
import type { Measurement, Row, Target } from "./row.ts";
import { ROWS } from "./rows/index.ts";
import { runTrials } from "./trials/index.ts";

const USAGE = `npm run bench -- [--only PATTERN] [--peer amqp://guest:guest@127.0.0.1:5672] [--seconds 2] [--rounds 1] [--list]

Measures Leveret, started anew for each row on default settings, and with --peer another broker, turn about.
--only takes a regular expression for the rows' names. Use a peer that holds nothing you need.
The postgres/ rows, which come last, need PostgreSQL's programs, and a peer with a node for each copy.
--peer-tls takes the peer's amqps:// URL, for the wide/tls rows.
--chart FILE draws the ratios to the peer as an SVG.

npm run bench -- --trials [--only PATTERN] [--list]

Measures memory, disk and stalls under deep backlogs and hard use instead. It needs Linux, 6 GB of disk and some minutes.`;

const { values: options } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    peer: { type: "string" },
    "peer-tls": { type: "string" },
    seconds: { type: "string", default: "2" },
    rounds: { type: "string", default: "1" },
    chart: { type: "string" },
    trials: { type: "boolean" },
    list: { type: "boolean" },
    help: { type: "boolean" },
  },
});

function peerAt(url: string): Target {
  const { username, password, hostname, port } = new URL(url);
  const httpUrl = `http://${username}:${password}@${hostname}:${Number(port || 5672) + 10_000}`;
  return { name: "peer", url, httpUrl, tlsUrl: options["peer-tls"] };
}

async function nodeCountOf({ httpUrl }: Target): Promise<number> {
  const { origin, username, password } = new URL(httpUrl);
  const headers = { authorization: `Basic ${btoa(`${username}:${password}`)}` };
  const nodes = (await (await fetch(`${origin}/api/nodes`, { headers })).json()) as { running: boolean }[];
  return nodes.filter(({ running }) => running).length;
}

async function suits(row: Row, peer: Target): Promise<boolean> {
  if (row.leveretOnly || (row.needsTls && !peer.tlsUrl)) return false;
  return !row.peerNodes || (await nodeCountOf(peer)) >= row.peerNodes;
}

async function measureRounds(row: Row, peer: Target | undefined): Promise<Measurement[]> {
  const isPeerAsked = peer && (await suits(row, peer));
  const leveret = await (row.start ?? startLocalBroker)();
  const targets = isPeerAsked ? [leveret, peer] : [leveret];
  const runs = targets.map((): Measurement[] => []);
  try {
    for (let round = 0; round < Number(options.rounds); round++) {
      for (const [index, target] of targets.entries())
        runs[index]?.push(await row.measure(target, Number(options.seconds)));
    }
  } finally {
    await leveret.stop();
  }
  return runs.map((each) => each.sort((a, b) => a.perSecond - b.perSecond)[each.length >> 1] as Measurement);
}

function describe({ perSecond, p50Ms, p99Ms }: Measurement): string {
  const latency = p50Ms === undefined ? "" : ` p50 ${p50Ms.toFixed(2)} p99 ${p99Ms?.toFixed(1)} ms`;
  return `${Math.round(perSecond).toLocaleString("en").padStart(10)}/s${latency.padEnd(26)}`;
}

const matching = ROWS.filter(({ name }) => new RegExp(options.only).test(name));
const chosen = ROWS.filter((row) => matching.includes(row) || matching.some(({ baseline }) => baseline === row.name));

if (options.help) console.log(USAGE);
else if (options.trials) await runTrials(new RegExp(options.only), options.list);
else if (options.list) console.log(chosen.map(({ name }) => name).join("\n"));
else if (chosen.length === 0) throw new Error(`no row matches '${options.only}': see --list`);
else {
  const rates = new Map<string | undefined, number>();
  const bars: Bar[] = [];
  for (const row of chosen) {
    const [ours, theirs] = (await measureRounds(row, options.peer ? peerAt(options.peer) : undefined)) as [
      Measurement,
      Measurement?,
    ];
    const baseline = rates.get(row.baseline);
    rates.set(row.name, ours.perSecond);
    const cells = [row.name.padEnd(36), (row.unit ?? "deliveries").padEnd(12), describe(ours)];
    if (theirs) cells.push(`peer ${describe(theirs)} ${(ours.perSecond / theirs.perSecond).toFixed(1)}x`);
    if (theirs) bars.push({ name: row.name, ratio: ours.perSecond / theirs.perSecond });
    if (baseline) cells.push(`${(ours.perSecond / baseline).toFixed(2)} of ${row.baseline}`);
    console.log(cells.join(" ").trimEnd());
  }
  if (options.chart) await writeFile(options.chart, drawRatios(bars));
}
