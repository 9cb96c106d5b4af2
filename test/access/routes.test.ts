import { describe, expect, test } from "vitest";
import { ALL, closingOf, outcomeOf, site } from "./support.ts";

const POLICY = { pattern: "^q", definition: { "max-length": 1 } };
const RULE = { exchange: "x", write: "^w", read: "^r" };

// Each tag that may call it, and the answer. The callers have a permission in `shop` and none in `other`.
const EVERYONE = ["management", "policymaker", "monitoring", "administrator"];
const POLICYMAKERS = ["policymaker", "administrator"];
const MONITORS = ["monitoring", "administrator"];
const ADMINISTRATORS = ["administrator"];
const ENDPOINTS = [
  ["GET whoami", EVERYONE, 200],
  ["GET cluster-name", EVERYONE, 200],
  ["PUT cluster-name", ADMINISTRATORS, 204, { name: "production" }],
  ["GET users", ADMINISTRATORS, 200],
  ["GET users/without-permissions", ADMINISTRATORS, 200],
  ["GET users/ann", ADMINISTRATORS, 200],
  ["PUT users/new", ADMINISTRATORS, 201, { tags: "" }],
  ["DELETE users/new", ADMINISTRATORS, 204],
  ["POST users/bulk-delete", ADMINISTRATORS, 204, { users: ["new"] }],
  ["GET vhosts", EVERYONE, 200],
  ["GET vhosts/shop", ADMINISTRATORS, 200],
  ["PUT vhosts/new", ADMINISTRATORS, 201],
  ["POST vhosts/new/deletion/protection", ADMINISTRATORS, 204],
  ["DELETE vhosts/new/deletion/protection", ADMINISTRATORS, 204],
  ["DELETE vhosts/new", ADMINISTRATORS, 204],
  ["PUT vhost-limits/shop/max-queues", ADMINISTRATORS, 204, { value: 5 }],
  ["GET vhost-limits", EVERYONE, 200],
  ["GET vhost-limits/shop", EVERYONE, 200],
  ["GET vhost-limits/other", MONITORS, 200],
  ["DELETE vhost-limits/shop/max-queues", ADMINISTRATORS, 204],
  ["PUT user-limits/ann/max-channels", ADMINISTRATORS, 204, { value: 5 }],
  ["GET user-limits", EVERYONE, 200],
  ["GET user-limits/ann", MONITORS, 200],
  ["DELETE user-limits/ann/max-channels", ADMINISTRATORS, 204],
  ...[
    ["permissions", ALL],
    ["topic-permissions", RULE],
  ].flatMap(([kind, body]) => [
    [`PUT ${kind}/shop/ann`, ADMINISTRATORS, 201, body],
    [`GET ${kind}`, ADMINISTRATORS, 200],
    [`GET ${kind}/shop/ann`, ADMINISTRATORS, 200],
    [`GET vhosts/shop/${kind}`, ADMINISTRATORS, 200],
    [`GET users/ann/${kind}`, ADMINISTRATORS, 200],
    [`DELETE ${kind}/shop/ann`, ADMINISTRATORS, 204],
  ]),
  ["PUT topic-permissions/other/ann", ADMINISTRATORS, 201, RULE],
  ["GET topic-permissions/other/ann/x", ADMINISTRATORS, 200],
  ["DELETE topic-permissions/other/ann/x", ADMINISTRATORS, 204],
  ...[
    ["policies", POLICYMAKERS],
    ["operator-policies", ADMINISTRATORS],
  ].flatMap(([kind, managers]) => [
    [`GET ${kind}`, EVERYONE, 200],
    [`GET ${kind}/shop`, EVERYONE, 200],
    [`GET ${kind}/other`, ADMINISTRATORS, 200],
    [`PUT ${kind}/shop/{caller}`, managers, 201, POLICY],
    [`GET ${kind}/shop/{caller}`, managers, 200],
    [`DELETE ${kind}/shop/{caller}`, managers, 204],
    [`PUT ${kind}/other/p`, ADMINISTRATORS, 201, POLICY],
    [`GET ${kind}/other/p`, ADMINISTRATORS, 200],
    [`DELETE ${kind}/other/p`, ADMINISTRATORS, 204],
  ]),
  ["GET definitions", ADMINISTRATORS, 200],
  ["GET definitions/shop", ADMINISTRATORS, 200],
  ["POST definitions", ADMINISTRATORS, 204, {}],
  ["POST definitions/shop", ADMINISTRATORS, 204, {}],
];

/** With a user for each tag, named after it. */
async function staffed() {
  const s = await site({ vhosts: ["shop", "other"] });
  await s.addUser("ann");
  for (const tag of ["impersonator", ...EVERYONE]) {
    await s.addUser(tag, undefined, tag);
    await s.grant(tag, ALL, "shop");
  }
  return s;
}

// The administrator goes last, so its 201 or 204 also shows that the refused calls changed nothing.
test("each endpoint answers the tags that may call it, and refuses the rest", async () => {
  const s = await staffed();
  for (const [endpoint, allowed, status, body] of ENDPOINTS) {
    for (const caller of ["impersonator", ...EVERYONE]) {
      const [method, path] = endpoint.replace("{caller}", caller).split(" ");
      const answer = await s.request(method, path, body, caller);
      expect(answer.status, `${endpoint} as ${caller}`).toBe(allowed.includes(caller) ? status : 401);
    }
    const [method, path] = endpoint.split(" ");
    const stranger = await fetch(`http://127.0.0.1:${s.broker.httpPort}/api/${path}`, { method });
    expect(stranger.status, `${endpoint} without a login`).toBe(401);
  }
});

test("lists show only what the caller may see", async () => {
  const s = await staffed();
  for (const vhost of ["shop", "other"]) {
    await s.put(`policies/${vhost}/p`, POLICY);
    await s.put(`vhost-limits/${vhost}/max-queues`, { value: 9 });
  }
  for (const user of ["ann", "management"]) await s.put(`user-limits/${user}/max-channels`, { value: 9 });
  const seenBy = (caller) =>
    Promise.all(
      Object.entries({ vhosts: "name", policies: "vhost", "vhost-limits": "vhost", "user-limits": "user" }).map(
        async ([path, field]) => (await s.get(path, caller)).map((item) => item[field]).join(),
      ),
    );
  expect(await seenBy("management")).toEqual(["shop", "shop", "shop", "management"]);
  expect(await seenBy("monitoring")).toEqual(["/,other,shop", "shop", "other,shop", "ann,management"]);
  expect(await seenBy("administrator")).toEqual(["/,other,shop", "other,shop", "other,shop", "ann,management"]);
});

test("what is wrong or absent is refused with the reason", async () => {
  const s = await site();
  const cases = [
    ["PUT users/u", { password: "p" }, 400, "tags_not_present"],
    ["PUT users/u", { password: "p", password_hash: "abcd", tags: "" }, 400, "both_password_and_password_hash"],
    ["PUT users/u", { password_hash: "abcd", tags: "" }, 400, "is 36 bytes in base64"],
    ["PUT users/u", { password: "p", hashing_algorithm: "rot13", tags: "" }, 400, "hashing_algorithm"],
    [`PUT users/${"u".repeat(256)}`, { tags: "" }, 400, "1 to 255 bytes"],
    ["PUT vhosts/v", { default_queue_type: "lazy" }, 400, "default_queue_type"],
    ["PUT permissions/%2F/guest", { read: ".*" }, 400, "configure is missing"],
    ["PUT permissions/%2F/guest", { ...ALL, read: "(" }, 400, "invalid pattern '('"],
    ["PUT permissions/%2F/u", ALL, 400, "vhost_or_user_not_found"],
    ["PUT topic-permissions/v/guest", RULE, 400, "vhost_or_user_not_found"],
    ["PUT topic-permissions/%2F/guest", { ...RULE, read: "[" }, 400, "invalid pattern"],
    ["PUT vhost-limits/%2F/max-users", { value: 1 }, 400, "there are max-connections, max-queues"],
    ["PUT vhost-limits/%2F/max-queues", { value: "1" }, 400, "value"],
    ["PUT vhost-limits/v/max-queues", { value: 1 }, 404, "vhost_not_found"],
    ["PUT user-limits/u/max-channels", { value: 1 }, 400, "no_such_user"],
    ["PUT policies/v/p", POLICY, 404, "vhost_not_found"],
    ["PUT policies/%2F/p", { ...POLICY, pattern: "(" }, 400, "invalid pattern"],
    ["PUT policies/%2F/p", { ...POLICY, "apply-to": "users" }, 400, "apply-to"],
    ["PUT policies/%2F/p", { ...POLICY, definition: {} }, 400, "no policy provided"],
    ["PUT policies/%2F/p", { ...POLICY, definition: { ttl: 1 } }, 400, "'ttl' is not a recognised"],
    ["PUT policies/%2F/p", { ...POLICY, definition: { "max-length": -1 } }, 400, "max-length"],
    ["PUT policies/%2F/p", { ...POLICY, definition: { "federation-upstream": "u" } }, 400, "not supported"],
    ["PUT policies/%2F/p", { ...POLICY, definition: { "ha-mode": "all" } }, 400, "not supported"],
    ["PUT operator-policies/%2F/p", { ...POLICY, definition: { "dead-letter-exchange": "x" } }, 400, "not a recog"],
    ["GET definitions/v", undefined, 400, "vhost_not_found"],
    ["POST definitions/v", {}, 404, "vhost_not_found"],
    ["POST vhosts/v/deletion/protection", undefined, 404, "vhost_not_found"],
    ...["users/u/permissions", "vhosts/v/topic-permissions", "vhost-limits/v", "user-limits/u", "policies/v"].map(
      (path) => [`GET ${path}`, undefined, 404, "Not Found"],
    ),
    ...["users/u", "vhosts/v", "permissions/%2F/u", "topic-permissions/%2F/guest/x", "policies/%2F/p"].flatMap((path) =>
      ["GET", "DELETE"].map((method) => [`${method} ${path}`, undefined, 404, "Not Found"]),
    ),
  ];
  const before = await s.get("definitions");
  for (const [endpoint, body, status, reason] of cases) {
    const answer = await s.request(...endpoint.split(" "), body);
    expect([answer.status, answer.body?.reason], endpoint).toEqual([status, expect.stringContaining(reason)]);
  }
  expect(await s.get("definitions")).toEqual(before);
});

test("users, permissions and policies have RabbitMQ's shapes", async () => {
  const s = await site();
  await s.put("users/zo%C3%AB", { tags: "management, billing", limits: { "max-channels": 3 } });
  const name = "zoë";
  expect(await s.get("users/without-permissions")).toEqual([
    {
      name,
      password_hash: "",
      hashing_algorithm: "rabbit_password_hashing_sha256",
      tags: ["management", "billing"],
      limits: { "max-channels": 3 },
    },
  ]);
  expect(await s.get("user-limits")).toEqual([{ user: name, value: { "max-channels": 3 } }]);
  expect(await s.get("whoami")).toEqual({ name: "guest", tags: ["administrator"], is_internal_user: true });

  await s.put(`permissions/%2F/${name}`, ALL);
  expect(await s.get(`permissions/%2F/${name}`)).toEqual({ user: name, vhost: "/", ...ALL });
  for (const exchange of ["x", "y", "z"]) await s.put(`topic-permissions/%2F/${name}`, { ...RULE, exchange });
  await s.delete(`topic-permissions/%2F/${name}/y`);
  expect(await s.get(`topic-permissions/%2F/${name}`)).toEqual(
    ["x", "z"].map((exchange) => ({ user: name, vhost: "/", ...RULE, exchange })),
  );

  await s.put("policies/%2F/p", POLICY);
  expect((await s.request("PUT", "policies/%2F/p", POLICY)).status).toBe(204);
  expect(await s.get("policies/%2F/p")).toEqual({ vhost: "/", name: "p", ...POLICY, "apply-to": "all", priority: 0 });

  await s.request("POST", "users/bulk-delete", { users: [name, "absent"] });
  expect(await s.get("users?columns=name")).toEqual([{ name: "guest" }]);
  expect(await s.get("topic-permissions")).toEqual([]);
});

test("clients are told the cluster's name", async () => {
  const s = await site();
  await s.put("cluster-name", { name: "production" });
  expect(await s.get("cluster-name")).toEqual({ name: "production" });
  expect((await s.connect()).connection.serverProperties.cluster_name).toBe("production");
});

describe("a virtual host", () => {
  test("is its maker's to use, and gives its default type to new queues", async () => {
    const s = await site();
    const settings = { description: "The shop", tags: ["a", "b"], default_queue_type: "quorum" };
    await s.put("vhosts/shop", { ...settings, tags: "a,b" });
    await (await s.channel("guest", "shop")).assertQueue("q");
    expect(await s.get("vhosts/shop")).toMatchObject({ name: "shop", ...settings, metadata: settings, messages: 0 });
    expect(await s.get("queues/shop/q")).toMatchObject({ type: "quorum" });
    await s.put("vhosts/shop");
    expect(await s.get("vhosts/shop")).toMatchObject({ description: "", tags: [], default_queue_type: "classic" });
  });

  test("takes its connections and contents with it, unless it is protected", async () => {
    const s = await site({ vhosts: ["shop"] });
    await (await s.channel("guest", "shop")).assertQueue("q");
    await s.put("policies/shop/p", POLICY);
    const closing = closingOf(await s.connect("guest", "shop"));
    await s.request("POST", "vhosts/shop/deletion/protection");
    expect((await s.request("DELETE", "vhosts/shop")).status).toBe(412);
    await s.delete("vhosts/shop/deletion/protection");
    await s.delete("vhosts/shop");
    expect(await closing).toContain("CONNECTION_FORCED - vhost 'shop' is deleted");
    await s.put("vhosts/shop");
    expect([await s.get("queues/shop"), await s.get("policies/shop")]).toEqual([[], []]);
  });
});

describe("limits", () => {
  test.for(["vhost-limits/%2F", "user-limits/guest"])("%s/max-connections", async (holder) => {
    const s = await site();
    await s.put(`${holder}/max-connections`, { value: 1 });
    const first = await s.connect();
    await expect(s.connect()).rejects.toThrow();
    await s.put("queues/%2F/over-http");
    await first.close();
    await s.connect();
    await s.put(`${holder}/max-connections`, { value: -1 });
    await s.connect();
  });

  test("max-queues refuses a new queue, but not one that exists", async () => {
    const s = await site();
    await s.put("vhost-limits/%2F/max-queues", { value: 1 });
    expect(await s.get("vhost-limits/%2F")).toEqual([{ vhost: "/", value: { "max-queues": 1 } }]);
    const declare = async (name) => outcomeOf(await s.channel(), (channel) => channel.assertQueue(name));
    expect([await declare("a"), await declare("a")]).toEqual(["ok", "ok"]);
    expect(await declare("b")).toContain("queue limit in vhost '/' (1) is reached");
    await s.delete("vhost-limits/%2F/max-queues");
    expect(await declare("b")).toBe("ok");
  });

  test("max-channels counts all of a user's connections", async () => {
    const s = await site();
    await s.put("user-limits/guest/max-channels", { value: 1 });
    await s.channel();
    const second = await s.connect();
    const closing = closingOf(second);
    await expect(second.createChannel()).rejects.toThrow();
    expect(await closing).toContain("maximum allowed user limit of (1)");
  });
});
