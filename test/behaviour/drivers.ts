import { AMQPClient, AMQPWebSocketClient } from "@cloudamqp/amqp-client";
import { onTestFinished, vi } from "vitest";
import { WebSocket } from "ws";
import { open } from "../client/support.ts";

const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

const asMessage = (message) =>
  message && {
    body: message.body,
    exchange: message.exchange,
    routingKey: message.routingKey,
    redelivered: message.redelivered,
    properties: message.properties,
    tag: message.deliveryTag,
    text: () => message.bodyToString(),
  };

/** An AMQP channel, with the calls and the defaults of Leveret's own client. */
function asChannel(channel) {
  const passedOn = ["queueBind", "queueUnbind", "exchangeBind", "exchangeUnbind", "exchangeDelete"];
  const bare = ["txSelect", "txCommit", "txRollback", "close"];
  return {
    ...Object.fromEntries([...passedOn, ...bare].map((name) => [name, (...args) => channel[name](...args)])),
    exchangeDeclare: (name, type, options = {}) => channel.exchangeDeclare(name, type, options, options.arguments),
    queueDeclare: (name, options = {}) => channel.queueDeclare(name, options, options.arguments),
    queueDelete: async (name, options) => (await channel.queueDelete(name, options)).messageCount,
    queuePurge: async (name) => (await channel.queuePurge(name)).messageCount,
    basicQos: (count, { global = false } = {}) => channel.basicQos(count, 0, global),
    basicPublish: (exchange, key, body, { mandatory = true, ...properties } = {}) =>
      channel.basicPublish(exchange, key, body, { deliveryMode: 2, ...properties }, mandatory),
    async basicConsume(queue, handler, { autoAck = false, exclusive } = {}) {
      const options = { noAck: autoAck, exclusive };
      return { consumerTag: (await channel.basicConsume(queue, options, (one) => handler(asMessage(one)))).tag };
    },
    basicCancel: (tag) => channel.basicCancel(tag),
    basicGet: async (queue, { autoAck = false } = {}) => asMessage(await channel.basicGet(queue, { noAck: autoAck })),
    basicAck: ({ tag }, { multiple } = {}) => void channel.basicAck(tag, multiple),
    basicNack: ({ tag }, { requeue = true, multiple } = {}) => void channel.basicNack(tag, requeue, multiple),
    basicReject: ({ tag }, { requeue = true } = {}) => void channel.basicReject(tag, requeue),
    basicRecover: () => channel.basicRecover(true),
    on(_event, listener) {
      channel.onReturn = (message) => listener(asMessage(message));
    },
  };
}

async function overAmqp(client) {
  client.logger = SILENT;
  await client.connect();
  onTestFinished(() => client.close().catch(() => {}));
  return { createChannel: async () => asChannel(await client.channel()), close: () => client.close() };
}

/** Each way to reach a broker. */
export const DRIVERS = {
  native: async (broker) => (await open(broker.url)).connection,
  "native over WebSocket": async (broker) => (await open(broker.wsUrl)).connection,
  AMQP: (broker) => overAmqp(new AMQPClient(broker.url)),
  "AMQP over WebSocket": (broker) => {
    vi.stubGlobal("WebSocket", WebSocket);
    onTestFinished(() => void vi.unstubAllGlobals());
    return overAmqp(new AMQPWebSocketClient(`ws://127.0.0.1:${broker.httpPort}/ws/amqp`, "/", "guest", "guest"));
  },
};
