import { setTimeout as sleep } from "node:timers/promises";
import { Flow } from "../load/flow.ts";
import { Request, uniqueName } from "../load/requests.ts";
import { WireClient } from "../load/wire-client.ts";
import { type LocalCluster, startLocalCluster } from "../local-cluster.ts";
import { CONFIRMED_1K } from "../rows/postgres.ts";
import { type Figures, MIB, type Trial, timed } from "./trial.ts";

const MINUTES = 5;
const LOAD_BEFORE_FAULT_MS = 3000;

/** With a primary and a synchronous standby, under a load at full speed. */
function underLoad(run: (cluster: LocalCluster, flow: Flow) => Promise<Figures>): Trial {
  return async () => {
    const cluster = await startLocalCluster(2);
    try {
      const flow = await Flow.open(cluster.owner, CONFIRMED_1K);
      await flow.startConsumers();
      flow.publishUpTo(Infinity);
      return await run(cluster, flow);
    } finally {
      await cluster.stop();
    }
  };
}

async function sizeByMinute(cluster: LocalCluster, flow: Flow): Promise<Figures> {
  const figures: Figures = {};
  for (let minute = 1; minute <= MINUTES; minute++) {
    await sleep(60_000);
    figures[`minute ${minute} database MiB`] = (await cluster.databaseBytes()) / MIB;
  }
  await flow.drain();
  return { "delivered MiB": (flow.delivered * CONFIRMED_1K.bodyBytes) / MIB, ...figures };
}

/** A durable declare is answered only once it is stored. */
async function declareOnceServed(url: string): Promise<void> {
  for (;;) {
    try {
      const client = await WireClient.open(url);
      await client.call(1, Request.declareQueue(uniqueName()));
      return await client.close();
    } catch {
      await sleep(10);
    }
  }
}

function outageAfter(signal: NodeJS.Signals): Trial {
  return underLoad(async ({ owner, other }) => {
    await sleep(LOAD_BEFORE_FAULT_MS);
    const outageMs = await timed(async () => {
      if (signal === "SIGSTOP") process.kill(owner.pid, signal);
      else await owner.end(signal);
      await declareOnceServed(other.url);
    });
    return { "served again after ms": outageMs };
  });
}

export const POSTGRES_TRIALS: Record<string, Trial> = {
  "postgres/owner-stopped": outageAfter("SIGTERM"),
  "postgres/owner-killed": outageAfter("SIGKILL"),
  "postgres/owner-frozen": outageAfter("SIGSTOP"),
  [`postgres/size-in-${MINUTES}-minutes`]: underLoad(sizeByMinute),
};
