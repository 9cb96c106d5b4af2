import { expect, onTestFinished, test } from "vitest";
import { openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { body, FRAME, frame, header, method, publish } from "../support/frames.ts";
import { declareQueue, filledQueue, labels, subscribe } from "../support/messaging.ts";

const broker = sharedBroker();
const HEARTBEAT = frame(FRAME.heartbeat, 0);

// One test, because each part has to outlast the same real timeout. The silent client, which connects last, is the clock.
test("only a silent client is dropped, and its messages are requeued", { timeout: 15_000 }, async () => {
  const channel = await openChannel(broker);
  const queue = await filledQueue(channel, 1);
  const withHeartbeat = (heartbeat) => openRaw(broker, { tuneOk: { heartbeat } });
  const [disabled, beating, publishing] = await Promise.all([0, 1, 1].map(withHeartbeat));
  const timer = setInterval(() => {
    beating.write(HEARTBEAT);
    publishing.write(publish({}));
  }, 250);
  onTestFinished(() => clearInterval(timer));

  const silent = await withHeartbeat(1);
  await silent.call("basic.get", { queue });
  const heir = await subscribe(channel, queue);
  expect(await silent.next()).toEqual({ name: "heartbeat", channel: 0 });
  await silent.rest();

  expect(labels(await heir.take(1))).toEqual(["1*"]);
  expect(await disabled.sync()).toEqual([]);
  expect(await beating.sync()).toContainEqual({ name: "heartbeat", channel: 0 });
  expect(await publishing.sync()).toContainEqual({ name: "heartbeat", channel: 0 });
});

test("a heartbeat may come between the frames of a message", async () => {
  const queue = await declareQueue(await openChannel(broker));
  const raw = await openRaw(broker);
  raw.write(method("basic.publish", { routingKey: queue }), HEARTBEAT, header(2), body("a"), HEARTBEAT, body("b"));
  expect(await raw.call("basic.get", { queue })).toMatchObject({ body: "ab" });
});
