import { createHash, randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { openChannel, openRaw, sharedBroker } from "../support/broker.ts";
import { body, header, method } from "../support/frames.ts";
import { declareQueue, subscribe } from "../support/messaging.ts";

const broker = sharedBroker();
const SIZES = [1_048_576, 10, 70_000, 3_000_000, 16_384, 131_064, 500_000, 0, 1_044_480, 200_000, 65_536, 2_097_153];

const digestOf = (content) => createHash("sha256").update(content).digest("hex");

function framesOf(content, routingKey, channel, frameBytes) {
  const frames = [method("basic.publish", { routingKey }, channel), header(content.length, undefined, channel)];
  for (let at = 0; at < content.length; at += frameBytes)
    frames.push(body(content.subarray(at, at + frameBytes), channel));
  return frames;
}

test.for([
  { frameBytes: 131_064, channels: [1] },
  { frameBytes: 8184, channels: [1] },
  { frameBytes: 131_064, channels: [1, 2] },
  { frameBytes: 20_000, channels: [1, 2] },
])(
  "a burst arrives intact, in frames of $frameBytes that take turns on $channels",
  async ({ frameBytes, channels }) => {
    const [raw, reader] = [await openRaw(broker), await openChannel(broker)];
    await raw.call("channel.open", {}, 2);
    const sent = [];
    for (const channel of channels) {
      const queue = await declareQueue(reader);
      const bodies = (channel === 1 ? SIZES : SIZES.toReversed()).map((size) => randomBytes(size));
      sent.push({ queue, bodies, frames: bodies.flatMap((content) => framesOf(content, queue, channel, frameBytes)) });
    }
    raw.write(...sent[0].frames.flatMap((_, index) => sent.map(({ frames }) => frames[index])));

    for (const { queue, bodies } of sent) {
      const received = await (await subscribe(reader, queue, { noAck: true })).take(bodies.length);
      expect(received.map(({ content }) => digestOf(content))).toEqual(bodies.map(digestOf));
    }
  },
);
