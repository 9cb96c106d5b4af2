import { setTimeout as sleep } from "node:timers/promises";
import { PostgresServer, sql } from "../test/cluster/support/postgres-server.ts";
import { type Child, freePort, serve } from "./local-broker.ts";
import type { Target } from "./row.ts";

export interface LocalClusterNode extends Target, Child {}

export interface LocalCluster {
  /** Of the virtual host `/`. */
  readonly owner: LocalClusterNode;
  readonly other: LocalClusterNode;
  databaseBytes(): Promise<number>;
  stop(): Promise<void>;
}

async function startNode(databaseUrl: string): Promise<LocalClusterNode> {
  const [port, httpPort, linkPort] = [await freePort(), await freePort(), await freePort()];
  const ports = ["--port", `${port}`, "--http-port", `${httpPort}`, "--advertise", `127.0.0.1:${linkPort}`];
  return {
    ...(await serve(["--postgres", databaseUrl, ...ports], httpPort)),
    name: "leveret",
    url: `amqp://guest:guest@127.0.0.1:${port}`,
    httpUrl: `http://guest:guest@127.0.0.1:${httpPort}`,
  };
}

/**
 * Two nodes on a new PostgreSQL with its default settings. Each copy after the first is a standby, and a commit waits
 * for one of them, which makes a majority of two or three.
 */
export async function startLocalCluster(copies: number): Promise<LocalCluster> {
  const primary = await PostgresServer.create();
  const servers = [primary];
  while (servers.length < copies) servers.push(await primary.addStandby());
  const owner = await startNode(primary.url);
  while ((await sql(primary.url, "TABLE leveret.shards")).length === 0) await sleep(10);
  const other = await startNode(primary.url);
  return {
    owner,
    other,
    databaseBytes: async () =>
      (await sql(primary.url, "SELECT pg_database_size(current_database())::float8 AS n"))[0].n,
    async stop() {
      for (const node of [other, owner]) await node.end("SIGKILL");
      for (const server of servers) await server.destroy();
    },
  };
}
