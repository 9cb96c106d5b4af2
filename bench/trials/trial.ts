import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Request } from "../load/requests.ts";
import { WireClient } from "../load/wire-client.ts";
import type { LocalBroker } from "../local-broker.ts";

export const MIB = 1024 * 1024;
const MS_PER_TICK = 10;

/** Values by a name that ends in their unit. */
export type Figures = Record<string, number>;

/** Puts a new broker through one ordeal. It must throw if the broker gets anything wrong. */
export type Trial = (broker: LocalBroker) => Promise<Figures>;

function statusMiB({ pid }: LocalBroker, field: string): number {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/** The most that has been resident since the process started. */
export function peakMiB(broker: LocalBroker): number {
  return statusMiB(broker, "VmHWM");
}

export function residentMiB(broker: LocalBroker): number {
  return statusMiB(broker, "VmRSS");
}

/** Since the process started, in all its threads. */
export function cpuMs({ pid }: LocalBroker): number {
  const [userTicks, systemTicks] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11) ?? [];
  return (Number(userTicks) + Number(systemTicks)) * MS_PER_TICK;
}

export function descriptorCount({ pid }: LocalBroker): number {
  return readdirSync(`/proc/${pid}/fd`).length;
}

export function socketCount({ pid }: LocalBroker): number {
  const folder = `/proc/${pid}/fd`;
  return readdirSync(folder).filter((fd) => statSync(join(folder, fd), { throwIfNoEntry: false })?.isSocket()).length;
}

export function diskMiB({ dataDir }: LocalBroker): number {
  const sizeOf = (name: string): number => statSync(join(dataDir, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(dataDir).reduce((sum, name) => sum + sizeOf(name), 0) / MIB;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const beganMs = performance.now();
  await work();
  return performance.now() - beganMs;
}

/** The longest that another connection waits for an answer while `work` goes on. */
export async function longestStallMs(broker: LocalBroker, work: () => Promise<unknown>): Promise<number> {
  const bystander = await WireClient.open(broker.url);
  let isDone = false;
  let longestMs = 0;
  const ask = async (): Promise<void> => {
    for (; !isDone; await sleep(1))
      longestMs = Math.max(longestMs, await timed(() => bystander.call(1, Request.qos(1))));
  };
  await Promise.all([ask(), work().finally(() => (isDone = true))]);
  await bystander.close();
  return longestMs;
}
