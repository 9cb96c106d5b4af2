import { expect, onTestFinished } from "vitest";
import { type BrokerOptions, startBroker } from "../../../src/index.ts";
import { basic, clientOf } from "../../http/api.ts";
import { freePort, sql } from "./postgres-server.ts";

/** A node in this process, which is closed when the test ends. */
export async function startNode(postgres: string, options: BrokerOptions = {}) {
  const advertise = options.advertise ?? `127.0.0.1:${await freePort()}`;
  const node = await startBroker({ postgres, advertise, httpPort: 0, ...options });
  onTestFinished(() => node.close());
  return { ...node, advertise, api: clientOf(node.httpPort, basic("guest")) };
}

/** The address of each shard's holder, in the order of the shards. */
export async function holders(url: string): Promise<(string | null)[]> {
  const text = "SELECT address FROM leveret.shards LEFT JOIN leveret.nodes ON nodes.id = holder ORDER BY shards.id";
  return (await sql(url, text)).map(({ address }) => address);
}

/** A shard has its holder a while before that has recovered it. */
export async function untilServed({ api }): Promise<void> {
  await expect.poll(() => api.status("GET", "health/checks/virtual-hosts")).toBe(200);
}

/** Two nodes: the owner of `/`, and an entry that owns only the virtual host `other`. */
export async function startPair(url: string, options: BrokerOptions = {}) {
  const owner = await startNode(url, { vhosts: ["other"], ...options });
  await expect.poll(() => holders(url)).toEqual([owner.advertise, owner.advertise]);
  const entry = await startNode(url, options);
  await expect.poll(() => holders(url)).toEqual([owner.advertise, entry.advertise]);
  for (const node of [owner, entry]) await untilServed(node);
  return { owner, entry };
}
