const vhost = "/";

function exchange(name: string, type: string): object {
  return { vhost, name, type, durable: true };
}

function queue(name: string, settings: object = {}): object {
  return { vhost, name, durable: true, arguments: settings };
}

function bind(source: string, key: string, destination: string, kind = "queue"): object {
  return { vhost, source, routing_key: key, destination, destination_type: kind };
}

function policy(name: string, pattern: string, definition: object): object {
  return { vhost, name, pattern, "apply-to": "queues", definition };
}

/** The definitions of a small shop. Whatever nobody reads has a limit, so that the demo can be left running. */
export const SHOP = {
  exchanges: [exchange("orders", "topic"), exchange("notifications", "fanout"), exchange("failures", "fanout")],
  queues: [
    queue("billing", {
      "x-queue-type": "quorum",
      "x-delivery-limit": 2,
      "x-delayed-retry-type": "all",
      "x-delayed-retry-min": 500,
      "x-dead-letter-exchange": "failures",
    }),
    queue("shipping.eu"),
    queue("shipping.world"),
    queue("email"),
    queue("sms"),
    queue("thumbnails", { "x-max-length": 10_000 }),
    queue("analytics", { "x-max-length": 50_000 }),
    queue("failed-orders", { "x-max-length": 1000 }),
  ],
  bindings: [
    bind("orders", "order.created.*", "billing"),
    bind("orders", "order.refunded.*", "billing"),
    bind("orders", "order.paid.eu", "shipping.eu"),
    bind("orders", "order.paid.us", "shipping.world"),
    bind("orders", "order.paid.asia", "shipping.world"),
    bind("orders", "order.paid.*", "analytics"),
    bind("orders", "order.paid.*", "notifications", "exchange"),
    bind("notifications", "", "email"),
    bind("notifications", "", "sms"),
    bind("failures", "", "failed-orders"),
  ],
  policies: [policy("shipping", "^shipping\\.", { "dead-letter-exchange": "failures", "message-ttl": 3_600_000 })],
};
