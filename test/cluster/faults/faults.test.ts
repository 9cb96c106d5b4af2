import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { dial, Load } from "./load.ts";
import { type Node, PATHS, Testbed } from "./testbed.ts";

/** `CLUSTER_ROUNDS=50 npm run test:cluster -- faults` is the long form. */
const ROUNDS = Number(process.env.CLUSTER_ROUNDS ?? 5);
const ROUND_MAX_MS = 120_000;
/** How many messages each virtual host confirms between two faults. */
const CONFIRMS_PER_ROUND = 200;

interface Round {
  readonly testbed: Testbed;
  readonly owner: Node;
  readonly path: string;
  /** Resolves when a new client of another node has had a message confirmed, and notes how long that took. */
  served(notBefore?: Promise<unknown>): Promise<void>;
}

function publishProbe(channel): Promise<boolean> {
  return new Promise<boolean>((resolve) => {
    channel.sendToQueue("probe", Buffer.from("?"), { persistent: true }, (error) => resolve(!error));
  }).catch(() => false);
}

async function isServed(url: string): Promise<boolean> {
  const { connection, channel } = await dial(url);
  await channel.assertQueue("probe");
  const isConfirmed = await publishProbe(channel);
  connection.close().catch(() => {});
  return isConfirmed;
}

/** The owner lives on while another node takes its shard. A client that it still has must get no confirm. */
async function depose({ owner, path, served }: Round, strike: () => void, restore: () => void): Promise<void> {
  const { channel, closed } = await dial(owner.url + path);
  await channel.assertQueue("probe");
  strike();
  await served();
  const isConfirmed = publishProbe(channel);
  restore();
  expect(await isConfirmed, "two nodes have confirmed for one shard").toBe(false);
  await closed;
}

const FAULTS: Record<string, (round: Round) => Promise<void>> = {
  async "owner killed"({ testbed, owner, served }) {
    owner.child.kill("SIGKILL");
    await served();
    await testbed.replace(owner);
  },

  "owner frozen"(round) {
    const { child } = round.owner;
    return depose(
      round,
      () => child.kill("SIGSTOP"),
      () => child.kill("SIGCONT"),
    );
  },

  "owner cut off": (round) => depose(round, round.owner.wire.cut, () => round.owner.wire.mend()),

  async "standby promoted"({ testbed, served }) {
    testbed.cutStandbyOff();
    await sleep(300);
    await testbed.failOver();
    await served();
    await testbed.addStandby();
  },

  async "owner stopped"({ testbed, owner, path, served }) {
    const { closed } = await dial(owner.url + path);
    const ended = owner.kill("SIGTERM");
    await served(closed);
    expect((await ended).code).toBe(0);
    await testbed.replace(owner);
  },
};

function summaryOf(outagesMs: Map<string, number[]>): string[] {
  return [...outagesMs].map(([name, times]) => {
    const sorted = times.map(Math.round).sort((a, b) => a - b);
    return `${name}: served again after ${sorted[sorted.length >> 1]} ms (median), ${sorted.at(-1)} ms at most`;
  });
}

test(`no confirmed message is lost or reordered in ${ROUNDS} faults`, { timeout: ROUNDS * ROUND_MAX_MS }, async () => {
  const testbed = new Testbed();
  await testbed.start();
  await testbed.settledOwners();
  let dialled = 0;
  const loads = PATHS.map((path) => new Load(() => testbed.nodes[dialled++ % testbed.nodes.length].url + path));
  for (const load of loads) {
    onTestFinished(() => load.stop());
    await load.start();
  }
  const flowing = async () => {
    const goals = loads.map(({ confirmedCount }) => confirmedCount + CONFIRMS_PER_ROUND);
    await expect.poll(() => loads.map((load, at) => load.confirmedCount >= goals[at])).not.toContain(false);
  };

  const faults = Object.entries(FAULTS);
  const outagesMs = new Map<string, number[]>();
  for (let round = 0; round < ROUNDS; round++) {
    await flowing();
    const [name, inflict] = faults[round % faults.length];
    const shard = round % PATHS.length;
    const [owner, path] = [(await testbed.settledOwners())[shard], PATHS[shard]];
    const url = testbed.nodes.find((node) => node !== owner).url + path;
    const served = async (notBefore?: Promise<unknown>) => {
      const beganMs = performance.now();
      await notBefore;
      await expect.poll(() => isServed(url), { interval: 20, message: `round ${round}: ${name}` }).toBe(true);
      outagesMs.set(name, [...(outagesMs.get(name) ?? []), performance.now() - beganMs]);
    };
    await inflict({ testbed, owner, path, served });
    await testbed.settledOwners();
  }
  await flowing();

  for (const load of loads) await load.verify();
  const confirmed = loads.reduce((sum, load) => sum + load.confirmedCount, 0);
  console.log([`${confirmed} messages confirmed`, ...summaryOf(outagesMs)].join("\n"));
});
