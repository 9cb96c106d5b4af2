import fc from "fast-check";
import { expect, test } from "vitest";
import { ARGUMENTS_OF } from "../../src/broker/queue/queue-settings.ts";
import { METHODS } from "../../src/protocols/amqp/methods.ts";
import { dialRaw, openConfirmChannel, ownBroker } from "../support/broker.ts";
import { tempFolder } from "../support/child-broker.ts";
import { bodiesOf, store, takeAll } from "../support/durable.ts";
import { body, bytes, FRAME, frame, header, method, PROTOCOL_HEADER, publish } from "../support/frames.ts";
import { recordingLogger } from "../support/recording-logger.ts";
import { field, naiveProperties, naiveTable, runs } from "../unit/arbitraries.ts";
import { mutation } from "./mutate.ts";

const often = (usual, rare, weight = 6) => fc.oneof({ arbitrary: usual, weight }, rare);
const rarely = often(fc.constant(false), fc.constant(true), 8);
const queue = fc.constantFrom("a", "b", "c");
const exchange = fc.constantFrom("x", "y", "amq.topic");
const string = (value) => ({ type: "longstr", value });
const number = fc.nat(3).map((value) => ({ type: "byte", value }));
const oneOf = (...values) => fc.constantFrom(...values).map(string);
const yes = fc.constant({ type: "bool", value: true });

const VALUES = {
  "x-queue-type": oneOf("quorum", "stream"),
  "x-dead-letter-exchange": oneOf("", "x", "amq.topic"),
  "x-dead-letter-routing-key": oneOf("a", "b"),
  "x-dead-letter-strategy": oneOf("at-least-once"),
  "x-overflow": oneOf("reject-publish", "reject-publish-dlx"),
  "x-single-active-consumer": yes,
  "x-message-deduplication": yes,
  "x-group-header": oneOf("x-deduplication-header"),
  "x-delayed-retry-type": oneOf("all"),
  "x-delayed-type": oneOf("topic"),
  "alternate-exchange": oneOf("x", "y"),
  "x-match": oneOf("any"),
  CC: oneOf("a", "b").map((key) => ({ type: "array", value: [key] })),
  BCC: oneOf("c").map((key) => ({ type: "array", value: [key] })),
};

/** Entries that mean something to the broker, now and then with a value that does not. */
function tableOf(names) {
  const entry = fc
    .constantFrom(...names)
    .chain((name) => fc.tuple(fc.constant(name), often(VALUES[name] ?? number, field)));
  return fc.array(entry, { maxLength: 3 }).map((entries) => new Map(entries));
}
const argumentsOf = (...names) => tableOf(names).map((table) => naiveTable(table).subarray(4));

const properties = fc.record(
  {
    headers: tableOf(["CC", "BCC", "x-deliver-at", "x-delay", "x-deduplication-header", "x-cache-ttl", "x-death"]),
    deliveryMode: fc.constant(2),
    priority: fc.nat(5),
    expiration: fc.constantFrom("0", "1", "60000"),
  },
  { requiredKeys: [] },
);

const channel = fc.constantFrom(1, 2);
const call = (name, fields = {}) =>
  fc.tuple(fc.record(fields), channel).map(([values, id]) => method(name, values, id));
const flag = fc.boolean();
const answer = {
  deliveryTag: often(fc.constant(0), fc.nat(3)),
  multiple: often(fc.constant(true), flag),
  requeue: flag,
};
const consumerTag = fc.constantFrom("", "", "", "t");
const binding = { queue, exchange, routingKey: fc.constantFrom("a", "#", "1"), arguments: argumentsOf("x-match") };
const declareQueue = (name) => ({
  queue: name,
  durable: often(fc.constant(true), flag),
  exclusive: rarely,
  autoDelete: rarely,
  arguments: argumentsOf("x-queue-type", "x-consumer-timeout", "x-dead-letter-exchange", ...ARGUMENTS_OF.classic),
});
const declareExchange = (name) => ({
  exchange: name,
  type: fc.constantFrom("fanout", "topic", "headers", "x-consistent-hash", "x-modulus-hash", "x-delayed-message"),
  durable: flag,
  autoDelete: rarely,
  arguments: argumentsOf("x-delayed-type", "alternate-exchange", "x-message-deduplication"),
});

const publishing = fc
  .tuple(
    fc.record({ exchange: often(fc.constant(""), exchange, 2), routingKey: queue, mandatory: flag }),
    properties,
    channel,
  )
  .map(([fields, values, id]) => publish(fields, "body", naiveProperties(values), id));
const redeclare = (kind, names, fields) =>
  fc
    .tuple(names, channel)
    .chain(([name, id]) =>
      fc
        .record(fields(fc.constant(name)))
        .map((values) => bytes(method(`${kind}.delete`, values, id), method(`${kind}.declare`, values, id))),
    );

/** Requests that are well formed, in no sensible order. */
const plausible = often(
  fc.oneof(
    redeclare("queue", queue, declareQueue),
    redeclare("exchange", fc.constantFrom("x", "y"), declareExchange),
    call("queue.bind", binding),
    call("queue.unbind", binding),
    call("exchange.bind", { source: exchange, destination: exchange, routingKey: binding.routingKey }),
    call("queue.purge", { queue }),
    call("basic.qos", { prefetchCount: fc.nat(2), global: flag }),
    call("basic.consume", {
      queue,
      consumerTag,
      noAck: rarely,
      exclusive: rarely,
      arguments: argumentsOf("x-priority"),
    }),
    call("basic.cancel", { consumerTag }),
    call("basic.get", { queue, noAck: flag }),
    call("basic.ack", answer),
    call("basic.nack", answer),
    call("basic.recover", { requeue: fc.constant(true) }),
    fc.constantFrom(
      ...["tx.commit", "tx.rollback"].map((name) => bytes(method("tx.select", {}, 2), method(name, {}, 2))),
    ),
    fc.constant(method("confirm.select")),
    channel.map((id) => bytes(method("channel.close", {}, id), method("channel.open", {}, id))),
  ),
  publishing,
  2,
);

/** Any method or content frame, on any channel. */
const stray = fc
  .nat(3)
  .chain((id) =>
    fc.constantFrom(
      ...Object.keys(METHODS).map((name) => method(name, {}, id)),
      header(1, undefined, id),
      body("x", id),
      frame(FRAME.heartbeat, id),
    ),
  );

const HANDSHAKE = [
  PROTOCOL_HEADER,
  method("connection.start-ok", { mechanism: "PLAIN", response: "\0guest\0guest" }),
  method("connection.tune-ok", { channelMax: 10, frameMax: 8192 }),
  method("connection.open", { vhost: "fuzz" }),
  method("channel.open", {}, 1),
  method("channel.open", {}, 2),
];

/** Sends each input on a connection of its own. The broker must answer in frames, report no bug, and lose nothing. */
async function expectHarmless(inputs, count, talk) {
  const logger = recordingLogger();
  const options = { dataDir: tempFolder(), logger, vhosts: ["fuzz"] };
  const broker = await ownBroker(options);
  const bystander = await openConfirmChannel(broker);
  await bystander.assertQueue("precious");
  await store(bystander, "precious", ["before"]);
  const holds = async (input) => {
    const raw = dialRaw(broker);
    await talk(raw, input);
    raw.socket.end();
    while ((await raw.next()).name !== "dropped");
    expect(logger.lines.filter(({ level }) => level === "error")).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(inputs, holds), { ...runs(count), endOnFailure: true });
  await store(bystander, "precious", ["after"]);
  await broker.close();
  const restarted = await openConfirmChannel(await ownBroker(options));
  expect(bodiesOf(await takeAll(restarted, "precious"))).toEqual(["before", "after"]);
}

const sendAtOnce = (raw, frames) => raw.write(...frames);

test("mangled bytes cost only their own connection", () => {
  const session = fc.array(plausible, { minLength: 1 }).map((frames) => bytes(...frames));
  const inputs = fc
    .tuple(session, mutation, rarely)
    .map(([frames, mutate, hitsLogin]) =>
      hitsLogin ? [mutate(bytes(...HANDSHAKE)), frames] : [...HANDSHAKE, mutate(frames)],
    );
  return expectHarmless(inputs, 150, sendAtOnce);
});

test("frames in any order, before or after the handshake, cost only their own connection", () => {
  const inputs = fc
    .tuple(often(fc.constant(HANDSHAKE.length), fc.nat(HANDSHAKE.length), 2), fc.array(often(plausible, stray, 3)))
    .map(([steps, frames]) => [...HANDSHAKE.slice(0, steps), ...frames]);
  return expectHarmless(inputs, 150, sendAtOnce);
});

test("long runs of requests in no sensible order are served or refused, never a bug", () => {
  const talk = async (raw, requests) => {
    raw.write(...HANDSHAKE, method("channel.open", {}, 3));
    for (const request of requests) {
      raw.write(request, method("channel.flow", { active: true }, 3));
      for (let reply = await raw.next(); reply.name !== "channel.flow-ok"; reply = await raw.next()) {
        if (reply.name === "connection.close" || reply.name === "dropped") return;
        if (reply.name !== "channel.close") continue;
        raw.write(method("channel.close-ok", {}, reply.channel), method("channel.open", {}, reply.channel));
      }
    }
  };
  return expectHarmless(fc.array(plausible, { minLength: 40, maxLength: 80 }), 30, talk);
});
