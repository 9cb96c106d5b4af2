import { expect, onTestFinished } from "vitest";
import { serveChild } from "../../support/child-broker.ts";
import { ownServer } from "../support/databases.ts";
import { holders } from "../support/nodes.ts";
import { freePort, type PostgresServer } from "../support/postgres-server.ts";
import { wireTo } from "../support/wire.ts";

/** In the order of their shards. */
export const PATHS = ["", "/b", "/c"];

export type Node = Awaited<ReturnType<typeof startNode>>;

async function startNode(databaseUrl: string) {
  const wire = await wireTo(databaseUrl);
  const advertise = `127.0.0.1:${await freePort()}`;
  const child = await serveChild("--postgres", wire.url, "--advertise", advertise, "--vhost", "b", "--vhost", "c");
  return { ...child, wire, advertise };
}

async function startStandby(primary: PostgresServer) {
  const wire = await wireTo(primary.url);
  const server = await primary.addStandby(wire.url);
  onTestFinished(() => server.destroy());
  return { server, wire };
}

/** Three brokers, each in its own process and on its own wire to a primary that has a synchronous standby. */
export class Testbed {
  nodes: Node[] = [];
  #primary: PostgresServer;
  #standby: Awaited<ReturnType<typeof startStandby>>;

  async start(): Promise<void> {
    this.#primary = await ownServer();
    this.#standby = await startStandby(this.#primary);
    this.nodes = await Promise.all(PATHS.map(() => startNode(this.#primary.url)));
  }

  /** Each shard's owner, once every node has one. */
  async settledOwners(): Promise<Node[]> {
    let owners: Node[] = [];
    const countOwners = async () => {
      const addresses = await holders(this.#primary.url);
      owners = addresses.flatMap((address) => this.nodes.find(({ advertise }) => advertise === address) ?? []);
      return new Set(owners).size;
    };
    await expect.poll(countOwners).toBe(PATHS.length);
    return owners;
  }

  async replace(node: Node): Promise<void> {
    this.nodes[this.nodes.indexOf(node)] = await startNode(this.#primary.url);
  }

  /** The standby hears nothing more, so that whatever is confirmed from now on would be lost. */
  cutStandbyOff(): void {
    this.#standby.wire.cut();
  }

  async failOver(): Promise<void> {
    await this.#primary.destroy();
    this.#primary = this.#standby.server;
    await this.#primary.promote();
    for (const { wire } of this.nodes) wire.mend(this.#primary.port);
  }

  async addStandby(): Promise<void> {
    this.#standby = await startStandby(this.#primary);
  }
}
