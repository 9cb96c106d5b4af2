import fc from "fast-check";
import { expect, test } from "vitest";
import { drain, embedded, open, send } from "../client/support.ts";
import { batchOf, dialNative, login, request } from "../native/raw.ts";
import { tempFolder } from "../support/child-broker.ts";
import { recordingLogger } from "../support/recording-logger.ts";
import { runs } from "../unit/arbitraries.ts";
import { mutation } from "./mutate.ts";

const flag = fc.boolean();
const queue = fc.constantFrom("a", "a", "b", "", "amq.rabbitmq.reply-to");
const exchange = fc.constantFrom("x", "", "amq.topic");
const integer = fc.oneof(fc.nat(3), fc.maxSafeInteger());
const NAMES = ["x-queue-type", "x-max-length", "x-message-ttl", "x-dead-letter-exchange", "x-deliver-at", "CC", "BCC"];

const { field } = fc.letrec((tie) => ({
  field: fc.record({
    name: fc.constantFrom(...NAMES),
    kind: fc.nat(17),
    text: fc.constantFrom("", "a", "quorum", "stream"),
    integer,
    real: fc.double(),
    children: fc.oneof({ maxDepth: 2 }, fc.constant([]), fc.array(tie("field"), { maxLength: 2 })),
  }),
}));
const args = fc.array(field, { maxLength: 1 });
const properties = fc.record(
  {
    headers: fc.record({ fields: args }),
    deliveryMode: fc.constantFrom(2, 256),
    timestamp: integer,
    delayMs: integer,
    expiration: fc.constantFrom("0", "x"),
    replyTo: queue,
  },
  { requiredKeys: [] },
);

const call = (name, fields = {}, fixed = {}) =>
  fc
    .record({ requestId: fc.nat(3), channelId: fc.constantFrom(1, 1, 1, 2, 0), ...fields })
    .map((values) => request(name, { ...fixed, ...values }));
const single = (item) => fc.tuple(item);
const binding = { source: exchange, destination: queue, toExchange: flag, routingKey: queue, args };
const publish = call(
  "PUBLISH",
  { mandatory: flag, addresses: single(fc.record({ exchange, routingKey: queue })), properties: single(properties) },
  batchOf(["one", "", "three"]),
);

const plausible = fc.oneof(
  { arbitrary: publish, weight: 5 },
  call("QUEUE_DECLARE", { name: queue, durable: flag, exclusive: flag, autoDelete: flag, args }),
  call("EXCHANGE_DECLARE", { name: exchange, type: fc.constantFrom("fanout", "headers", "?"), args }),
  call("QUEUE_DELETE", { name: queue }),
  call("EXCHANGE_DELETE", { name: exchange }),
  call("QUEUE_PURGE", { name: queue }),
  call("BIND", binding),
  call("UNBIND", binding),
  call("QOS", { prefetch: fc.nat(2), shared: flag }),
  call("CONSUME", { queue, consumerTag: queue, autoAck: flag, args }),
  call("CANCEL", { consumerTag: queue }),
  call("GET", { queue, autoAck: flag }),
  call("SETTLE", { verdict: fc.nat(4), firstTags: single(integer), counts: single(fc.nat(3)), multiple: flag }),
  call(
    "SETTLE",
    { backoff: fc.record({ minMs: fc.nat(), maxMs: fc.nat() }) },
    { verdict: 3, firstTags: [1], counts: [1] },
  ),
  fc.oneof(
    ...["CHANNEL_OPEN", "CHANNEL_CLOSE", "RECOVER", "TX_SELECT", "TX_COMMIT", "TX_ROLLBACK"].map((n) => call(n)),
  ),
);

const OPENING = [login({ vhost: "fuzz" }), request("CHANNEL_OPEN"), request("QUEUE_DECLARE", { name: "a" })];
const session = fc.array(plausible, { minLength: 1, maxLength: 50, size: "max" }).map((all) => Buffer.concat(all));

test.for([
  ["requests in no sensible order", session.map((bytes) => [...OPENING, bytes])],
  ["mangled bytes", fc.tuple(session, mutation).map(([bytes, mutate]) => [...OPENING, mutate(bytes)])],
  ["mangled logins", mutation.map((mutate) => [mutate(Buffer.concat(OPENING))])],
])("%s cost only their own connection", async ([name, inputs]) => {
  const logger = recordingLogger();
  const options = { dataDir: tempFolder(), logger, vhosts: ["fuzz"] };
  const broker = await embedded(options);
  const { connection, channel } = await open(broker.url);
  await channel.queueDeclare("q");
  await send(channel, ["before"]);
  const holds = async (frames) => {
    const raw = dialNative(broker);
    raw.write(...frames);
    // Ending sooner would cut the login short.
    if (name !== "mangled logins") await raw.next();
    raw.socket.end();
    while (await raw.next());
    expect(logger.lines.filter(({ level }) => level === "error")).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(inputs, holds), { ...runs(100), endOnFailure: true });
  await send(channel, ["after"]);
  await connection.close();
  await broker.close();
  expect(await drain((await open((await embedded(options)).url)).channel)).toEqual(["before", "after"]);
});
