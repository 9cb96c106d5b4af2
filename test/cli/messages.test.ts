import { once } from "node:events";
import { expect, test } from "vitest";
import { openConfirmChannel } from "../support/broker.ts";
import { bodiesOf, eventually, store, takeAll } from "../support/durable.ts";
import { readyCount } from "../support/messaging.ts";
import { managedBroker, spawnCommand } from "./command.ts";

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const numbered = (count) => Array.from({ length: count }, (_, index) => `m${index}`);

async function withQueue(bodies = [], options = {}) {
  const managed = await managedBroker();
  const channel = await openConfirmChannel(managed.broker);
  await channel.assertQueue("q", options);
  await store(channel, "q", bodies);
  return { ...managed, channel };
}

test("publish sends standard input byte for byte, persistent, with headers and properties", async () => {
  const { ok, channel } = await withQueue();
  await ok("publish q -H tries=3 -H id=12345678901234567890 --property message-id=7 --property priority=2", EVERY_BYTE);
  const { content, properties } = await channel.get("q");
  expect(content).toEqual(EVERY_BYTE);
  expect(properties).toMatchObject({
    deliveryMode: 2,
    messageId: "7",
    priority: 2,
    headers: { tries: 3, id: "12345678901234567890" },
  });
});

test("publish --lines reads a file saved on Windows", async () => {
  const { ok, channel } = await withQueue();
  expect(await ok("publish q --lines", "\uFEFFcafé\r\n\r\n订单 \r\nlast")).toBe("Published 3 messages.\n");
  expect(bodiesOf(await takeAll(channel, "q"))).toEqual(["café", "订单 ", "last"]);
});

test.each([
  ["publish absent body", 5, "there is no queue 'absent'"],
  ["publish key body --exchange amq.topic", 5, "the message was dropped"],
  ["publish q --lines", 1, "Published 1 message.\nleveret: "],
  ["publish q body --exchange absent", 5, "there is no exchange 'absent'"],
  ["publish q body --vhost absent", 5, "absent"],
  ["publish q body --password wrong", 4, "refused user 'guest'"],
  ["publish q body --property messageid=1", 2, "did you mean 'message_id'?"],
  ["consume absent", 5, "there is no queue 'absent'"],
])("%s fails, and says how far it came", async (words, code, message) => {
  const { run } = await withQueue([], { maxLength: 1, overflow: "reject-publish" });
  expect(await run(words, "a\nb\nc\n")).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

test("many lines, cut anywhere by the pipe, go in and come out in order", async () => {
  const { ok, channel } = await withQueue();
  const lines = `${[...numbered(25_000), "é".repeat(700_000), "last"].join("\n")}\n`;
  expect(await ok("publish q --lines", lines)).toBe("Published 25002 messages.\n");
  expect((await ok("consume q -n 25002")) === lines).toBe(true);
  expect(await channel.get("q")).toBe(false);
});

test.each([false, true])(
  "consume --count leaves the rest of a long queue untouched (auto-delete: %s)",
  async (autoDelete) => {
    const { ok, channel } = await withQueue(numbered(12_000), { autoDelete });
    expect((await ok("consume q -n 9001")) === `${numbered(9001).join("\n")}\n`).toBe(true);
    expect(await channel.get("q")).toMatchObject({ fields: { redelivered: false, messageCount: 2998 } });
  },
);

test("publish says why it waits", async () => {
  const { env } = await managedBroker({ limits: { memoryBytes: 1 } });
  const command = spawnCommand(["publish", "q", "body"], { env });
  let said = "";
  command.stderr.on("data", (text) => (said += text));
  await eventually(() => expect(said).toContain("low on memory"));
});

test("consume --json shows a message as peek does", async () => {
  const { json, channel } = await withQueue();
  const headers = { text: "é", list: [1, true, null], table: { at: { "!": "timestamp", value: 5 } } };
  await store(channel, "q", [EVERY_BYTE], { headers, messageId: "7", timestamp: 9, priority: 1 });
  const [peeked] = await json("peek q");
  const consumed = await json("consume q");
  expect(peeked).toMatchObject(consumed);
  expect(consumed).toMatchObject({ properties: peeked.properties, payload: EVERY_BYTE.toString("base64") });
});

test("consume empties a queue with groups, and leaves an auto-delete queue in place", async () => {
  const { ok, channel } = await withQueue([], { autoDelete: true, arguments: { "x-group-header": "x-group" } });
  await store(channel, "q", numbered(5), { headers: { "x-group": "one" } });
  expect(await ok("consume q")).toBe(`${numbered(5).join("\n")}\n`);
  expect(await readyCount(channel, "q")).toBe(0);
});

test("peek shows messages as text and leaves them untouched", async () => {
  const { ok, json, channel } = await withQueue(["one\n\x1b[2Jtwo", EVERY_BYTE, ...numbered(150)]);
  expect(await ok("peek q -n 2")).toMatch(/Key +q\n.*\n {2}one\n {2}\\u001b\[2Jtwo\n.*256 B, as base64/s);
  expect((await json("peek q -n 140")).slice(2).map(({ payload }) => payload)).toEqual(numbered(138));
  expect(await json("peek q --contains m149")).toMatchObject([{ payload: "m149" }]);
  expect(await channel.get("q")).toMatchObject({ fields: { redelivered: false, messageCount: 151 } });
});

test("consume prints bodies as they are, in order, and removes only those", async () => {
  const { ok, run, channel } = await withQueue([EVERY_BYTE, ...numbered(120)]);
  expect((await run("consume q -n 1")).bytes).toEqual(Buffer.concat([EVERY_BYTE, Buffer.from("\n")]));
  expect(JSON.parse(await ok("consume q -n 1 --json"))).toMatchObject({ payload: "m0", routing_key: "q" });
  expect(await ok("consume q")).toBe(`${numbered(120).slice(1).join("\n")}\n`);
  expect(await readyCount(channel, "q")).toBe(0);
});

test("consume --follow waits for messages, and removes none that it cannot write", async () => {
  const { env, channel } = await withQueue(["first"]);
  const command = spawnCommand(["consume", "q", "--follow"], { env });
  const exited = once(command, "exit");
  expect(String((await once(command.stdout, "data"))[0])).toBe("first\n");
  await once(command.stdout.destroy(), "close");
  await store(channel, "q", ["second"]);
  expect(await exited).toEqual([0, null]);
  expect(bodiesOf(await takeAll(channel, "q"))).toEqual(["second"]);
});

test("consume does not pass a paused queue off as empty", async () => {
  const { ok, run } = await withQueue(["held"]);
  await ok("queues pause q");
  expect(await run("consume q")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("is paused") });
});

test("consume leaves a stream alone", async () => {
  const { run } = await withQueue(["kept"], { arguments: { "x-queue-type": "stream" } });
  expect(await run("consume q")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("stream"),
  });
});

test("redrive sends dead letters back: one, some or all", async () => {
  const { ok, run, json, channel } = await withQueue(numbered(4), {
    deadLetterExchange: "",
    deadLetterRoutingKey: "failed",
  });
  await channel.assertQueue("failed");
  await channel.assertQueue("other");
  for (const _ of numbered(4)) channel.reject(await channel.get("q"), false);
  await eventually(async () => expect(await readyCount(channel, "failed")).toBe(4));

  const { id } = (await json("peek failed")).at(-1);
  expect(await json(`redrive failed --id ${id}`)).toMatchObject({ moved: 1 });
  expect(await run(`redrive failed --id ${id}`)).toMatchObject({ code: 5 });
  await ok("redrive failed -n 1 --to other");
  expect(await ok("redrive failed")).toContain("Moved 2 messages");
  expect(bodiesOf(await takeAll(channel, "q"))).toEqual(["m3", "m1", "m2"]);
  expect(bodiesOf(await takeAll(channel, "other"))).toEqual(["m0"]);
});

test("redrive fails when messages had to stay", async () => {
  const { run, channel } = await withQueue(["never died"]);
  expect(await run("redrive q")).toMatchObject({ code: 1, stderr: expect.stringContaining("not a dead letter") });
  expect(await readyCount(channel, "q")).toBe(1);
});
