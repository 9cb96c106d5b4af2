// What make-fixture.mjs stores and fixture.test.ts expects. Folders that exist depend on these values.
export const MADE_AT_MS = Date.UTC(2027, 0, 1);
export const HOUR_MS = 3_600_000;
export const LARGE_BODY = "large ".repeat(25_000);

export const PROPERTIES = {
  contentType: "text/plain",
  contentEncoding: "identity",
  headers: { text: "naïve", count: 7, flag: true, list: [1, "two"], nested: { bytes: Buffer.of(0, 255) } },
  priority: 3,
  correlationId: "request-1",
  replyTo: "replies",
  messageId: "order-1",
  timestamp: MADE_AT_MS / 1000,
  type: "order.placed",
  userId: "guest",
  appId: "shop",
};

export const DEFINITIONS = {
  users: [
    { name: "guest", password: "guest", tags: ["administrator"] },
    { name: "billing", password: "fixture", tags: ["monitoring"], limits: { "max-channels": 1 } },
  ],
  vhosts: [{ name: "/" }, { name: "shop" }],
  permissions: [
    { user: "guest", vhost: "/", configure: ".*", write: ".*", read: ".*" },
    { user: "billing", vhost: "shop", configure: "^invoices", write: ".*", read: ".*" },
  ],
  topic_permissions: [{ user: "billing", vhost: "shop", exchange: "amq.topic", write: "^eu", read: ".*" }],
  policies: [{ vhost: "shop", name: "short", pattern: "^invoices", definition: { "max-length": 1 } }],
  parameters: [
    {
      vhost: "shop",
      component: "operator_policy",
      name: "brief",
      value: { pattern: "^invoices", definition: { "message-ttl": HOUR_MS } },
    },
  ],
  global_parameters: [{ name: "cluster_name", value: "fixture" }],
  queues: [{ vhost: "shop", name: "invoices" }],
};
