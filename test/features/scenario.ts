import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { connect, openChannel, openConfirmChannel, ownBroker, PEER_URL, uniqueName } from "../support/broker.ts";

export const CLASSIC = { "x-queue-type": "classic" };
export const QUORUM = { "x-queue-type": "quorum" };
export const STREAM = { "x-queue-type": "stream" };
/** The queue types from which reading removes, as rows for `describe.each`. */
export const QUEUE_TYPES = [
  ["classic", CLASSIC],
  ["quorum", QUORUM],
];

export const HOUR_MS = 3_600_000;
export const YEAR_MS = 365 * 24 * HOUR_MS;

// A peer's queues work apart from its channels and on real time, so only waiting shows that nothing more will come.
const PEER_QUIET_MS = 50;
const PEER_LATENESS_MS = 150;

export const bodyOf = (message) => message.content.toString();
export const headersOf = (message) => message.properties.headers ?? {};
export const numbered = (count, prefix = "") => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
export const deadLetterTo = (queue) => ({ "x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue });
/** A message's `x-death` history as `[queue, reason, count]`, newest first. */
export const deathsOf = (message) => headersOf(message)["x-death"].map((at) => [at.queue, at.reason, at.count]);

/**
 * A broker on a manual clock, one connection to it, and the steps that feature tests are made of.
 * Every step resolves only when its effects can be seen.
 */
export async function scenario() {
  const broker = await ownBroker(PEER_URL ? {} : { clock: "manual" });
  const connection = await connect(broker);
  const openChannels = new Set();
  /** What the broker closed, and why. */
  const closures = [];
  /** The bodies of messages that came back as unroutable. */
  const returned = [];

  const noteClosure = (closes) => (error) => closures.push({ closes, code: error.code, text: error.message });
  connection.on("error", noteClosure("connection"));

  function watch(opened) {
    openChannels.add(opened);
    opened.on("close", () => openChannels.delete(opened));
    opened.on("error", noteClosure("channel"));
    return opened.on("return", (message) => returned.push(bodyOf(message)));
  }

  const channel = watch(await openConfirmChannel(connection));

  async function settle() {
    const roundTrip = () => Promise.allSettled([...openChannels].map((open) => open.checkExchange("amq.direct")));
    // The first trip shows that the broker has read all we sent; the second, that we have read what it caused.
    await roundTrip();
    if (PEER_URL) await sleep(PEER_QUIET_MS);
    await roundTrip();
  }

  async function advance(ms) {
    await settle();
    await (PEER_URL ? sleep(ms + PEER_LATENESS_MS) : broker.advance(ms));
    await settle();
  }

  /** Expects `probe` to give `before` one millisecond short of `ms` from now (half-way on a peer), then `after`. */
  async function expectChangeAfter(ms, probe, before, after) {
    const earlyMs = PEER_URL ? ms / 2 : ms - 1;
    await (PEER_URL ? sleep(earlyMs) : advance(earlyMs));
    expect(await probe(), `before ${ms} ms`).toEqual(before);
    await advance(ms - earlyMs);
    expect(await probe(), `after ${ms} ms`).toEqual(after);
  }

  async function expectRefusal(action, code, text, closes = "channel") {
    const thrown = await action().catch((error) => error);
    await settle();
    expect(closures, String(thrown)).toEqual([{ closes, code, text: expect.stringContaining(text) }]);
  }

  async function queue(args = {}, { name = uniqueName("queue"), ...options } = {}) {
    await channel.assertQueue(name, { arguments: args, ...options });
    return name;
  }

  async function exchange(type, args = {}, { name = uniqueName("exchange"), ...options } = {}) {
    await channel.assertExchange(name, type, { arguments: args, ...options });
    return name;
  }

  async function boundQueue(source, key = "", args = {}) {
    const name = await queue(args);
    await channel.bindQueue(name, source, key);
    return name;
  }

  /** A queue, and the queue that takes its dead letters. */
  async function queueWithDeadLetters(args = {}) {
    const dead = await queue();
    return [await queue({ ...args, ...deadLetterTo(dead) }), dead];
  }

  /** Publishes one body or several, and gives "ack" or "nack" for each. */
  function publish(to, key, bodies, options = {}) {
    const confirmed = (body) =>
      new Promise((resolve) => {
        channel.publish(to, key, Buffer.from(body), options, (error) => resolve(error ? "nack" : "ack"));
      });
    return Promise.all([bodies].flat().map(confirmed));
  }

  /** Removes and gives all that is ready. */
  async function drainMessages(name) {
    await settle();
    const messages = [];
    for (;;) {
      const message = await channel.get(name, { noAck: true });
      if (!message) return messages;
      messages.push(message);
    }
  }

  async function count(name) {
    await settle();
    return (await channel.checkQueue(name)).messageCount;
  }

  /** Gets the next message, rejects it, and gives it. */
  async function rejectNext(name, { requeue = false } = {}) {
    const message = await channel.get(name);
    expect(message, `a message in ${name}`).toBeTruthy();
    channel.reject(message, requeue);
    await settle();
    return message;
  }

  /** A consumer on a channel of its own. It settles a message by its body. */
  async function consume(name, { prefetch = 0, ...options } = {}) {
    const own = watch(await openChannel(connection));
    const messages = [];
    let takenCount = 0;
    await own.prefetch(prefetch);
    const { consumerTag } = await own.consume(name, (message) => message && messages.push(message), options);
    await settle();
    const latest = (body) => messages.findLast((message) => bodyOf(message) === body);
    const step = (action) => async (body) => {
      await settle();
      await action(latest(body));
      await settle();
    };
    return {
      channel: own,
      messages,
      /** The bodies that arrived since the last call. */
      async take() {
        await settle();
        const fresh = messages.slice(takenCount);
        takenCount = messages.length;
        return fresh.map(bodyOf);
      },
      ack: step((message) => own.ack(message)),
      nack: step((message) => own.nack(message, false, true)),
      reject: step((message) => own.reject(message, true)),
      discard: step((message) => own.reject(message, false)),
      cancel: step(() => own.cancel(consumerTag)),
      close: step(() => own.close()),
    };
  }

  return {
    broker,
    connection,
    channel,
    closures,
    returned,
    settle,
    advance,
    expectChangeAfter,
    expectRefusal,
    queue,
    exchange,
    boundQueue,
    queueWithDeadLetters,
    publish,
    drainMessages,
    count,
    rejectNext,
    consume,
    nowMs: () => (PEER_URL ? Date.now() : broker.nowMs()),
    send: (name, bodies, options) => publish("", name, bodies, options),
    drain: async (name) => (await drainMessages(name)).map(bodyOf),
  };
}
