import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { openConfirmChannel, ownBroker } from "../support/broker.ts";
import { serveChildWithDescriptors, tempFolder } from "../support/child-broker.ts";
import { eventually, store } from "../support/durable.ts";
import { readyCount } from "../support/messaging.ts";

const DESCRIPTORS = 128;
const megabytes = (count) => Array.from({ length: count }, () => Buffer.alloc(1024 * 1024));

test.skipIf(process.platform === "win32")("a checkpoint outlasts connections that use up the descriptors", async () => {
  const dataDir = tempFolder();
  const broker = await serveChildWithDescriptors(DESCRIPTORS, "--data-dir", dataDir, "--limits-handshake-ms", "60000");
  const channel = await openConfirmChannel(broker);
  await channel.assertQueue("orders");
  const crowd = Array.from({ length: DESCRIPTORS }, () => connect(broker.port, "127.0.0.1").on("error", () => {}));
  const disperse = () => void crowd.map((socket) => socket.destroy());
  onTestFinished(disperse);
  await Promise.race(crowd.map((socket) => once(socket.resume(), "close").catch(() => {})));

  await store(channel, "orders", megabytes(36));
  await eventually(() => expect(broker.output.stdout + broker.output.stderr).toContain("too many open files"));
  disperse();
  // More than the journal takes without a checkpoint.
  await store(channel, "orders", megabytes(60));
  await broker.kill();
  expect(await readyCount(await openConfirmChannel(await ownBroker({ dataDir })), "orders")).toBe(96);
});
