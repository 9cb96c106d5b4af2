import { randomBytes } from "node:crypto";
import type { Method } from "../../src/protocols/amqp/methods.ts";
import { type Plain, tableOf } from "./publishes.ts";

const COMMON = { ticket: 0, noWait: false, passive: false, durable: true, autoDelete: false } as const;

export function uniqueName(): string {
  return `bench.${randomBytes(4).toString("hex")}`;
}

/** Methods with the values that the benchmarks use. */
export const Request = {
  declareQueue: (queue: string, args?: Plain): Method => ({
    method: "queue.declare",
    ...COMMON,
    queue,
    exclusive: false,
    arguments: tableOf(args),
  }),
  deleteQueue: (queue: string): Method => ({
    method: "queue.delete",
    ...COMMON,
    queue,
    ifUnused: false,
    ifEmpty: false,
  }),
  declareExchange: (exchange: string, type: string, args?: Plain): Method => ({
    method: "exchange.declare",
    ...COMMON,
    exchange,
    type,
    internal: false,
    arguments: tableOf(args),
  }),
  deleteExchange: (exchange: string): Method => ({ method: "exchange.delete", ...COMMON, exchange, ifUnused: false }),
  binding: (
    method: "queue.bind" | "queue.unbind",
    queue: string,
    exchange: string,
    routingKey: string,
    args?: Plain,
  ): Method => ({ method, ...COMMON, queue, exchange, routingKey, arguments: tableOf(args) }),
  qos: (prefetchCount: number): Method => ({ method: "basic.qos", prefetchSize: 0, prefetchCount, global: false }),
  consume: (queue: string, consumerTag: string, noAck: boolean, args?: Plain): Method => ({
    method: "basic.consume",
    ...COMMON,
    queue,
    consumerTag,
    noAck,
    noLocal: false,
    exclusive: false,
    arguments: tableOf(args),
  }),
  confirms: { method: "confirm.select", noWait: false },
} as const;
