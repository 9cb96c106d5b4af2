import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { repeat } from "../load/measures.ts";
import { DURABLE } from "../load/shape.ts";
import { declare } from "../load/topology.ts";
import type { Measurement, Row, Target } from "../row.ts";

const MIB = 1024 * 1024;
const LINE_BYTES = 100;
const LINES_PER_WRITE = 1000;

/** Runs the built command, start-up and all, and resolves to the number of lines that it printed. */
async function leveret({ httpUrl }: Target, args: readonly string[], input: Iterable<Buffer> = []): Promise<number> {
  const child = spawn(process.execPath, ["dist/cli.js", ...args, "--url", httpUrl]);
  let lines = 0;
  child.stdout.on("data", (bytes: Buffer) => {
    for (let at = bytes.indexOf("\n"); at >= 0; at = bytes.indexOf("\n", at + 1)) lines++;
  });
  // A command that stops reading says why.
  const fed = pipeline(Readable.from(input), child.stdin).catch(() => {});
  const [errors, [code]] = await Promise.all([text(child.stderr), once(child, "close"), fed]);
  if (code !== 0) throw new Error(`leveret ${args.join(" ")} exited with ${code}: ${errors}`);
  return lines;
}

function* linesOf(count: number, lineBytes: number): Iterable<Buffer> {
  const perWrite = lineBytes > LINE_BYTES ? 1 : LINES_PER_WRITE;
  const lines = Buffer.from("\n".padStart(lineBytes, "x").repeat(perWrite));
  for (let done = 0; done < count; done += perWrite) yield lines;
}

async function timed(count: number, work: () => Promise<unknown>): Promise<Measurement> {
  const startMs = performance.now();
  await work();
  return { perSecond: (count * 1000) / (performance.now() - startMs) };
}

function withQueues(
  count: number,
  measure: (target: Target, queue: string, seconds: number) => Promise<Measurement>,
): Row["measure"] {
  return async (target, seconds) => {
    const { queues, remove } = await declare(target, { ...DURABLE, queues: count });
    const measurement = await measure(target, queues[0] as string, seconds);
    await remove();
    return measurement;
  };
}

function assertLines(found: number, least: number): void {
  if (found < least) throw new Error(`the command printed ${found} lines, not ${least}`);
}

/** Runs a command again and again. With `listsAll`, it must print a line for each queue, and those are what count. */
function looking(args: readonly string[], listsAll: boolean): (queueCount: number) => Row["measure"] {
  return (queueCount) =>
    withQueues(queueCount, (target, _, seconds) => {
      const step = async (): Promise<number> => {
        assertLines(await leveret(target, args), listsAll ? queueCount : 1);
        return listsAll ? queueCount : 1;
      };
      return repeat([step], seconds);
    });
}

function publishing(count: number): Row["measure"] {
  return withQueues(1, (target, queue) =>
    timed(count, () => leveret(target, ["publish", queue, "--lines"], linesOf(count, LINE_BYTES))),
  );
}

function consuming(count: number): Row["measure"] {
  return withQueues(1, async (target, queue) => {
    await leveret(target, ["publish", queue, "--lines"], linesOf(count, LINE_BYTES));
    return timed(count, async () => assertLines(await leveret(target, ["consume", queue]), count));
  });
}

function backingUp(mebibytes: number): Row["measure"] {
  return withQueues(1, async (target, queue) => {
    await leveret(target, ["publish", queue, "--lines"], linesOf(mebibytes * 64, MIB / 64));
    const folder = await mkdtemp(join(tmpdir(), "leveret-bench-"));
    return timed(mebibytes, () => leveret(target, ["backup", folder])).finally(() => rm(folder, { recursive: true }));
  });
}

function rows(name: string, size: number, measureAt: (size: number) => Row["measure"], unit: string): Row[] {
  return [size, 10 * size].map((each) => ({
    name: `cli/${name}-${each}`,
    unit,
    leveretOnly: true,
    measure: measureAt(each),
  }));
}

export const COMMAND_LINE_ROWS: Row[] = [
  ...rows("status-queues", 1000, looking(["status"], false), "commands"),
  ...rows("list-queues", 1000, looking(["queues"], true), "queues"),
  ...rows("publish-lines", 100_000, publishing, "publishes"),
  ...rows("consume", 100_000, consuming, "deliveries"),
  ...rows("backup-mebibytes", 300, backingUp, "MiB"),
];
