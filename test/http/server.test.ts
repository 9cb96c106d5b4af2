import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { FREE_FAILURES, WAITING_MAX } from "../../src/broker/access/login-throttle.ts";
import { ROUTES } from "../../src/protocols/http/routes/index.ts";
import { openChannel } from "../support/broker.ts";
import { recordingLogger } from "../support/recording-logger.ts";
import { basic, managedBroker } from "./api.ts";

const OPEN_PATHS = ["/api/login", "/metrics", "/metrics/per-object"];
/** Of "pässword". */
const HASH = "8qL5Vt62UbvwsSzpYZaYU7YWPxkulXM7Z4dofDWte5CudCPv";
const filled = (path: string) => path.replace(":vhost", "%2F").replace(/:\w+/g, "x");

describe("every endpoint", () => {
  test("refuses a stranger, and a user without a management tag", async () => {
    const { as, user } = await managedBroker();
    const app = await user("app", "", { configure: ".*", write: ".*", read: ".*" });
    for (const { method, path } of ROUTES.filter((route) => !OPEN_PATHS.includes(route.path))) {
      const { status, headers } = await as({}).call(method, filled(path));
      expect([path, status, headers["www-authenticate"]]).toEqual([path, 401, 'Basic realm="Leveret"']);
      expect((await app.call(method, filled(path))).body, path).toEqual({
        error: "not_authorised",
        reason: "Not management user",
      });
    }
  });

  test("of a virtual host refuses a user who has no permission there", async () => {
    const { user } = await managedBroker();
    const outsider = await user("outsider", "management");
    const body = { count: 1, ackmode: "ack_requeue_true", routing_key: "", payload: "", arguments: {} };
    const paths = /^\/api\/(queues|exchanges|bindings|consumers|unroutable|aliveness-test)\/:vhost/;
    for (const { method, path } of ROUTES.filter((route) => paths.test(route.path))) {
      const sent = ["GET", "DELETE"].includes(method) || path.endsWith("redrive") ? undefined : body;
      expect([method, path, await outsider.status(method, filled(path), sent)]).toEqual([method, path, 401]);
    }
  });

  test("that needs more than the management tag refuses each tag that does not include it", async () => {
    const { user } = await managedBroker();
    for (const tag of ["management", "policymaker", "monitoring"]) {
      const caller = await user(tag, tag, { configure: ".*", write: ".*", read: ".*" });
      for (const { method, path, needs } of ROUTES.filter((route) => ![tag, "management"].includes(route.needs))) {
        expect([tag, needs, path, await caller.status(method, filled(path))]).toEqual([tag, needs, path, 401]);
      }
      expect(await caller.status("GET", "nodes")).toBe(tag === "monitoring" ? 200 : 401);
    }
  });

  test("is in the OpenAPI description, with its parameters and body", async () => {
    const { api } = await managedBroker();
    const { openapi, paths } = await api.get("openapi.json");
    const operations = Object.values(paths).flatMap(Object.values);
    expect(openapi).toBe("3.1.0");
    expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(ROUTES.length);
    const { parameters, requestBody } = paths["/api/queues/{vhost}/{queue}/get"].post;
    expect(parameters.map(({ name }) => name)).toEqual(["vhost", "queue"]);
    expect(requestBody.content["application/json"].schema.required).toEqual(["count", "ackmode"]);
  });
});

describe("requests", () => {
  test("/health needs no login, and fails in an alarm", async () => {
    const healthy = await managedBroker();
    const alarmed = await managedBroker({ limits: { memoryBytes: 1 } });
    expect(await healthy.as({}).get("/health")).toEqual({ status: "ok" });
    expect(await alarmed.as({}).call("GET", "/health")).toMatchObject({
      status: 503,
      body: { reason: "low on memory" },
    });
  });

  test("an unknown path is 404, and an unknown method 405", async () => {
    const { api } = await managedBroker();
    expect((await api.call("GET", "nothing")).body).toEqual({ error: "Object Not Found", reason: "Not Found" });
    expect(await api.call("POST", "overview")).toMatchObject({ status: 405, headers: { allow: "GET" } });
    expect(await api.get("queues/")).toEqual([]);
  });

  test.each([
    ["{bad", "not_json"],
    [Buffer.from([0x22, 0xff, 0x22]), "not_json"],
    ["7", "the body: "],
    ['{"durable":3}', "durable: "],
    ['{"arguments":[1]}', "arguments: expected an object"],
    [`{"arguments":{"a":${"[".repeat(100)}${"]".repeat(100)}}}`, "nested more than 64 deep"],
  ])("a bad body is refused with its cause: %s", async (body, reason) => {
    const { api } = await managedBroker();
    const response = await api.call("PUT", "queues/%2F/q", body);
    expect(response).toMatchObject({
      status: 400,
      body: { error: "bad_request", reason: expect.stringContaining(reason) },
    });
  });

  test("a body may begin with a byte-order mark", async () => {
    const { api } = await managedBroker();
    await api.put("queues/%2F/q", '\ufeff{"durable":true}\r\n');
    expect((await api.get("queues/%2F/q")).durable).toBe(true);
  });

  test("a body over the limit is refused, whether or not its length is announced", async () => {
    const { as } = await managedBroker();
    const body = JSON.stringify({ username: "x".repeat(17_000), password: "" });
    expect(await as({}).status("POST", "login", body)).toBe(413);
    expect(await as({ "transfer-encoding": "chunked" }).status("POST", "login", body)).toBe(413);
    const announced = { ...basic("guest"), "content-length": 1024 * 1024 + 1 };
    expect(await as(announced).status("PUT", "queues/%2F/q", "{")).toBe(413);
  });

  test.for([
    ["deleted", (api) => api.delete("users/ops")],
    ["demoted", (api) => api.put("users/ops", { password_hash: HASH, tags: "management" })],
    ["given another password", (api) => api.put("users/ops", { password: "another", tags: "administrator" })],
  ])("a user who is %s while its body is on the way is refused", async ([, revoke]) => {
    const { api, broker } = await managedBroker();
    await api.put("users/ops", { password_hash: HASH, tags: "administrator" });
    const target = { host: "127.0.0.1", port: broker.httpPort, method: "PUT", path: "/api/users/heir" };
    const slow = request({ ...target, auth: "ops:pässword", headers: { expect: "100-continue" }, agent: false });
    await once(slow, "continue");
    // Logins of one user take turns, so the slow request's is over once this is answered.
    await api.call("GET", "whoami", undefined, {
      authorization: `Basic ${Buffer.from("ops:pässword").toString("base64")}`,
    });
    await revoke(api);
    const [response] = await once(slow.end('{"password":"mine","tags":"administrator"}'), "response");
    expect([response.resume().statusCode, await api.status("GET", "users/heir")]).toEqual([401, 404]);
  });

  test.each(["a/b", "100%", "%2F", "a b+c", "订单", "..", "<b>?#", "detailed"])(
    "a queue may be named %s",
    async (name) => {
      const { api } = await managedBroker();
      const path = `queues/%2F/${encodeURIComponent(name)}`;
      await api.put(path);
      expect((await api.get(path)).name).toBe(name);
      await api.delete(path);
    },
  );
});

describe("foreign pages", () => {
  test.each([
    [{ origin: "https://elsewhere.example" }, 403],
    [{ origin: "null" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ "sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors" }, 403],
    [{ host: "elsewhere.example", origin: "http://elsewhere.example" }, 403],
    [{ host: "localhost:15000", origin: "http://localhost:15000" }, 200],
    [{ host: "[::1]:15000" }, 200],
    [{ host: "ops.example" }, 200],
    [{ origin: "https://ops.example" }, 200],
    [{ "sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate" }, 200],
  ])("%o gets %i", async (headers, status) => {
    const { api } = await managedBroker({ allowedOrigins: ["https://ops.example"] });
    expect((await api.call("GET", "overview", undefined, headers)).status).toBe(status);
  });

  test.each([
    ["a page that poses as a proxy", "elsewhere.example:{port}", "keep-alive", 403],
    ["a proxy on another port", "elsewhere.example:1", "keep-alive", 200],
    ["a sidecar on the same port", "elsewhere.example:{port}", "close", 200],
    ["a listed name on the same port", "ops.example:{port}", "keep-alive", 200],
  ])("with a forwarding header, %s (%s, %s) gets %i", async (_, host, connection, status) => {
    const { broker, user } = await managedBroker({ allowedOrigins: ["https://ops.example"] });
    const ops = await user("ops", "management");
    const headers = { host: host.replace("{port}", broker.httpPort), connection, "x-forwarded-for": "192.0.2.1" };
    expect((await ops.call("GET", "whoami", undefined, headers)).status).toBe(status);
  });

  test("an allowed origin passes the browser's preflight", async () => {
    const { as } = await managedBroker({ allowedOrigins: ["https://ops.example"] });
    const preflight = as({ origin: "https://ops.example", "access-control-request-method": "PATCH" });
    const { status, headers } = await preflight.call("OPTIONS", "queues/%2F/q");
    expect([status, headers["access-control-allow-origin"]]).toEqual([204, "https://ops.example"]);
  });

  test.each(["overview", "queues", "nothing"])("an allowed origin may read the answer to %s", async (path) => {
    const { api } = await managedBroker({ allowedOrigins: ["https://ops.example"] });
    expect((await api.call("GET", path, undefined, { origin: "https://ops.example" })).headers).toMatchObject({
      "access-control-allow-origin": "https://ops.example",
      "access-control-allow-credentials": "true",
    });
  });

  test.each(["forwarded", "x-forwarded-for", "x-real-ip", "x-forwarded-port", "x-client-ip", "cf-connecting-ip"])(
    "behind a proxy that sends %s, guest alone is refused",
    async (name) => {
      const { as, user } = await managedBroker();
      await user("ops", "management");
      const proxied = { [name]: "127.0.0.1", host: "broker.example", origin: "https://broker.example" };
      expect(await as({ ...basic("guest"), ...proxied }).status("GET", "overview")).toBe(401);
      expect(await as({ ...basic("ops"), ...proxied }).status("GET", "overview")).toBe(200);
    },
  );
});

describe("failed logins", () => {
  test("through a proxy on this machine do not shut out the local guest", async () => {
    const logger = recordingLogger();
    const { api, as } = await managedBroker({ logger });
    const proxied = as({ ...basic("guest"), "x-forwarded-for": "192.0.2.1" });
    for (let n = 0; n < FREE_FAILURES; n++) await proxied.status("GET", "whoami");
    for (let n = 0; n < 2 * WAITING_MAX; n++) proxied.status("GET", "whoami").catch(() => {});
    await expect.poll(() => logger.lines.map(({ reason }) => reason)).toContain("too many failed logins");
    const locals = await Promise.all([1, 2, 3].map(() => api.status("GET", "whoami")));
    expect(locals).toEqual([200, 200, 200]);
  });
});

describe("logging in with a cookie", () => {
  async function logIn(as, username: string) {
    const { headers } = await as({}).call("POST", "login", { username, password: username });
    return { header: headers["set-cookie"][0], cookie: headers["set-cookie"][0].split(";")[0] };
  }

  test("scripts cannot read it, other sites cannot send it, and logging out ends it", async () => {
    const { as } = await managedBroker();
    const { header, cookie } = await logIn(as, "guest");
    expect(header).toMatch(/HttpOnly.*SameSite=Strict/);
    expect(await as({ cookie }).status("GET", "overview")).toBe(200);
    expect(await as({ cookie, "x-forwarded-for": "192.0.2.1" }).status("GET", "overview")).toBe(401);
    await as({ cookie }).post("logout");
    expect(await as({ cookie }).status("GET", "overview")).toBe(401);
  });

  test("a wrong password gets no cookie, and a page gets no pop-up", async () => {
    const { as } = await managedBroker();
    const page = as({ "x-requested-with": "a page" });
    const { status, headers } = await page.call("POST", "login", { username: "guest", password: "wrong" });
    expect([status, headers["set-cookie"], headers["www-authenticate"]]).toEqual([401, undefined, undefined]);
  });

  test("it ends when the password changes, and after twelve hours", async () => {
    const { as, api, user, broker } = await managedBroker({ clock: "manual" });
    await user("ops", "management");
    const [ops, guest] = [await logIn(as, "ops"), await logIn(as, "guest")];
    await api.put("users/ops", { password: "another", tags: "management" });
    expect(await as({ cookie: ops.cookie }).status("GET", "overview")).toBe(401);
    await broker.advance(12 * 3_600_000 - 1);
    expect(await as({ cookie: guest.cookie }).status("GET", "overview")).toBe(200);
    await broker.advance(1);
    expect(await as({ cookie: guest.cookie }).status("GET", "overview")).toBe(401);
  });
});

describe("lists", () => {
  async function threeQueues() {
    const { api } = await managedBroker();
    for (const name of ["orders", "Billing", "orders.dead"]) await api.declare(name);
    await api.publish("orders", "1");
    const names = async (query: string) => (await api.get(`queues?${query}`)).map(({ name }) => name);
    return { api, names };
  }

  test("are paged as RabbitMQ's are", async () => {
    const { api } = await threeQueues();
    expect(await api.get("queues?page=2&page_size=1&name=ORD&columns=name")).toEqual({
      items: [{ name: "orders.dead" }],
      ...{ total_count: 3, filtered_count: 2, item_count: 1, page: 2, page_size: 1, page_count: 2 },
    });
    expect(await api.get("queues?page=1&name=none")).toMatchObject({ items: [], page_count: 0, page_size: 100 });
    expect((await api.call("GET", "queues?page=2")).body.error).toBe("page_out_of_range");
    expect((await api.call("GET", "queues?page=0")).body.error).toBe("invalid_pagination_parameters");
    expect((await api.call("GET", "queues?page=1&page_size=501")).body.error).toBe("invalid_pagination_parameters");
  });

  test("that are sent in many pieces arrive whole", async () => {
    const { api, broker } = await managedBroker();
    const channel = await openChannel(broker);
    const names = Array.from({ length: 600 }, (_, index) => `é${1000 + index}`);
    await Promise.all(names.map((name) => channel.assertQueue(name)));
    expect((await api.get("queues")).map(({ name }) => name)).toEqual(names);
    expect((await api.get("queues?page=1&page_size=500")).items).toHaveLength(500);
    expect((await api.get("/metrics")).match(/^rabbitmq_queue_messages_ready\{/gm)).toHaveLength(600);
  });

  test("follow queues that come and go", async () => {
    const { api, names } = await threeQueues();
    expect(await names("")).toHaveLength(3);
    await api.declare("audit");
    expect(await names("")).toEqual(["Billing", "audit", "orders", "orders.dead"]);
    await api.delete("queues/%2F/orders");
    expect(await names("")).toEqual(["Billing", "audit", "orders.dead"]);
  });

  test.each(["messages", "messages_details.rate", "message_stats.publish_details.rate", "oldest_message_age_ms"])(
    "are sorted by %s",
    async (field) => {
      const { names } = await threeQueues();
      expect(await names(`sort=${field}`)).toEqual(["Billing", "orders.dead", "orders"]);
    },
  );

  test("are filtered, sorted and narrowed", async () => {
    const { api, names } = await threeQueues();
    expect(await names("")).toEqual(["Billing", "orders", "orders.dead"]);
    expect(await names("use_regex=true&name=^(b|o)[a-z]*$")).toEqual(["Billing", "orders"]);
    expect(await names(`use_regex=true&name=${encodeURIComponent("^(?!orders)")}`)).toEqual(["Billing"]);
    expect(await api.status("GET", "queues?use_regex=true&name=(")).toBe(400);
    expect((await names("sort=message_stats.publish&sort_reverse=true"))[0]).toBe("orders");
    expect(await api.get("queues/%2F/orders?columns=name,message_stats.publish")).toEqual({
      name: "orders",
      message_stats: { publish: 1 },
    });
  });
});
