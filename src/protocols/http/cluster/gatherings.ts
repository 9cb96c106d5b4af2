import { unavailable } from "../errors.ts";
import { columnsOf } from "../listing.ts";
import { relay } from "./errands.ts";
import { listByVhost, listNewestFirst, listNodes, listVhosts } from "./lists.ts";
import { bodiesOf, compareText, type Gathering } from "./survey.ts";

type Fields = Record<string, unknown>;

interface Sample {
  readonly sample: number;
  readonly timestamp: number;
}

/** Nodes have started at different times, and their clocks differ a little, so a time that one lacks is filled in. */
function sumOfSamples(series: readonly Sample[][]): Sample[] {
  const longest = series.reduce((a, b) => (b.length > a.length ? b : a));
  const at = (samples: Sample[], timeMs: number): number =>
    samples.find(({ timestamp }) => timestamp <= timeMs)?.sample ?? 0;
  return longest.map(({ timestamp }) => ({ timestamp, sample: sumOf(series.map((one) => at(one, timestamp))) }));
}

/** Adds up figures of the same shape. */
function sumOf<Figures>(parts: readonly Figures[]): Figures {
  const [first] = parts;
  if (Array.isArray(first)) return sumOfSamples(parts as readonly Sample[][]) as Figures;
  if (typeof first === "number") {
    // Rates have one decimal.
    return (Math.round(10 * (parts as readonly number[]).reduce((sum, part) => sum + part)) / 10) as Figures;
  }
  const sums = Object.keys(first as Fields).map((name) => [name, sumOf(parts.map((part) => (part as Fields)[name]))]);
  return Object.fromEntries(sums);
}

const overview: Gathering = async ({ call, cluster, askAll }) => {
  const answers = await askAll({ columns: undefined });
  const parts = bodiesOf<Fields>(answers);
  const every = (name: string): unknown[] => parts.map((part) => part[name]);
  return columnsOf(call.query)({
    ...parts[0],
    alarm: every("alarm").find((alarm) => alarm) ?? null,
    message_stats: sumOf(every("message_stats")),
    queue_totals: sumOf(every("queue_totals")),
    object_totals: sumOf(every("object_totals")),
    listeners: every("listeners").flat(),
    synchronous_standby: cluster.hasStandby,
  });
};

function describeDown(vhosts: readonly string[]): string {
  return `no node is serving these virtual hosts: ${vhosts.join(", ")}`;
}

/** An export that lacked a virtual host's queues would pass for a whole one, so it is refused. */
const definitions: Gathering = async ({ askAll }) => {
  const answers = await askAll();
  const parts = bodiesOf<Record<string, { vhost: string }[]>>(answers);
  if (answers.unserved.length > 0) throw unavailable(describeDown(answers.unserved));
  const topology = ["queues", "exchanges", "bindings"].map((section) => [
    section,
    parts.flatMap((part) => part[section] ?? []).sort((a, b) => compareText(a.vhost, b.vhost)),
  ]);
  return Response.json({ ...parts[0], ...Object.fromEntries(topology) }, { headers: answers.answers[0].headers });
};

const everyVhostServed: Gathering = async ({ call, askAll }) => {
  const { answers, unserved } = await askAll();
  if (unserved.length === 0) return relay(answers[0]);
  const visible = unserved.filter((name) => call.privileges.seesVhost(name));
  const verdict = { status: "failed", reason: "Some virtual hosts are down", "virtual-hosts": visible };
  return Response.json(verdict, { status: 503 });
};

function firstOtherThan(status: number): Gathering {
  return async ({ askAll }) => {
    const { answers } = await askAll();
    return relay(answers.find((answer) => answer.status !== status) ?? answers[0]);
  };
}

const whereverItIs = firstOtherThan(404);

/** The routes that concern every node, and how their answers are put together. */
export const GATHERINGS: Readonly<Record<string, Gathering>> = {
  "GET /api/overview": overview,
  "GET /api/definitions": definitions,
  "GET /api/health/checks/alarms": firstOtherThan(200),
  "GET /api/health/checks/virtual-hosts": everyVhostServed,
  "GET /api/nodes": listNodes,
  "GET /api/nodes/:node": whereverItIs,
  "GET /api/vhosts": listVhosts,
  "GET /api/queues": listByVhost,
  "GET /api/queues/detailed": listByVhost,
  "GET /api/exchanges": listByVhost,
  "GET /api/bindings": listByVhost,
  "GET /api/consumers": listByVhost,
  "GET /api/unroutable": listNewestFirst,
  "GET /api/channels": listByVhost,
  "GET /api/channels/:channel": whereverItIs,
  "GET /api/connections": listByVhost,
  "GET /api/connections/username/:user": listByVhost,
  "DELETE /api/connections/username/:user": whereverItIs,
  "GET /api/connections/:connection": whereverItIs,
  "DELETE /api/connections/:connection": whereverItIs,
  "GET /api/connections/:connection/channels": whereverItIs,
};
