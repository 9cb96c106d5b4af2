import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect as connectAmqplib } from "amqplib";
import { describe, expect, test } from "vitest";
import { serveChild, tempFolder } from "../support/child-broker.ts";
import { drain } from "../support/messaging.ts";
import { recordingLogger } from "../support/recording-logger.ts";
import { ALL, outcomeOf, site } from "./support.ts";

const EXPORTS = new URL("exports/", import.meta.url);
const vhost = "café";
const queue = (name, more = {}) => ({ vhost, name, durable: true, auto_delete: false, arguments: {}, ...more });
const binding = (source, destination, more = {}) => ({
  vhost,
  source,
  destination,
  destination_type: "queue",
  routing_key: "#",
  arguments: {},
  ...more,
});
const POLICY = { pattern: "^reçus", "apply-to": "queues", priority: 1, definition: { "max-length": 9 } };

/** Something of every kind, in the form and the order of an export. The password is "pässword". */
const FILE = {
  users: [
    {
      name: "zoë",
      password_hash: "8qL5Vt62UbvwsSzpYZaYU7YWPxkulXM7Z4dofDWte5CudCPv",
      hashing_algorithm: "rabbit_password_hashing_sha256",
      tags: ["administrator"],
      limits: { "max-connections": 20 },
    },
  ],
  vhosts: [{ name: vhost, description: "Commandes reçues", tags: ["production"] }],
  permissions: [{ user: "zoë", vhost, ...ALL }],
  topic_permissions: [{ user: "zoë", vhost, exchange: "events", write: "^order\\.", read: ".*" }],
  global_parameters: [{ name: "cluster_name", value: "production" }],
  parameters: [
    { vhost, component: "vhost-limits", name: "limits", value: { "max-queues": 3 } },
    { vhost, component: "operator_policy", name: "cap", value: POLICY },
  ],
  policies: [{ vhost, name: "short", ...POLICY }],
  exchanges: [{ ...queue("events"), type: "topic", internal: false }],
  queues: [queue("reçus", { arguments: { "x-queue-type": "quorum", "x-message-ttl": 86_400_000 } })],
  bindings: [
    binding("events", "amq.fanout", { destination_type: "exchange" }),
    binding("events", "reçus", { routing_key: "order.é", arguments: { pays: ["Côte d'Ivoire", 1.5] } }),
  ],
};
const withMore = (section, ...entries) => ({ ...FILE, [section]: [...FILE[section], ...entries] });

async function expectLoaded(s) {
  const { body } = await s.request("GET", "definitions", undefined, "zoë", "pässword");
  for (const [section, entries] of Object.entries(FILE)) {
    const loaded = body[section].filter((entry) => ![entry.name, entry.user].some((name) => /^(guest|\/)$/.test(name)));
    expect(loaded, section).toMatchObject(entries);
  }
}

describe("an import", () => {
  const text = JSON.stringify(FILE, null, 2);
  const form = new FormData();
  form.set("file", new Blob([text]), "definitions.json");

  test.for([
    ["plain JSON", FILE],
    ["a file saved on Windows", Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`)],
    ["an uploaded form", form],
  ])("loads %s", async ([, body]) => {
    const s = await site();
    expect((await s.request("POST", "definitions", body)).status).toBe(204);
    await expectLoaded(s);
  });

  test("is at work at once, may be repeated, and outlives a restart", async () => {
    const dataDir = tempFolder();
    const first = await site({ dataDir });
    await first.request("POST", "definitions", FILE);
    const open = async (s) => (await s.connect("zoë", vhost, "pässword")).createConfirmChannel();
    const publish = async (key) =>
      outcomeOf(await open(first), (c) => c.publish("events", key, Buffer.from(key), { persistent: true }));
    expect([await publish("order.é"), await publish("other")]).toEqual([
      "ok",
      expect.stringContaining("topic 'other'"),
    ]);
    expect((await first.request("POST", "definitions", FILE)).status).toBe(204);
    await first.broker.close();
    const second = await site({ dataDir });
    await expectLoaded(second);
    expect(await drain(await open(second), "reçus")).toEqual(["order.é"]);
  });

  test("of an export gives the same export, and scrypt passwords still work", async () => {
    const [source, target] = [await site(), await site()];
    await source.request(
      "POST",
      "definitions",
      withMore("users", { name: "ann", password: "typed", tags: "management" }),
    );
    await (await source.channel()).assertQueue("left out", { exclusive: true });
    const exported = await source.get("definitions");
    expect(exported.queues).toHaveLength(1);
    expect(exported.explanation).toContain("need new passwords: ann");
    await target.request("POST", "definitions", exported);
    expect(await target.get("definitions")).toEqual(exported);
    expect((await target.request("GET", "whoami", undefined, "ann", "typed")).status).toBe(200);
  });

  test("into one virtual host takes another's export, and names what does not belong in one", async () => {
    const s = await site({ vhosts: ["copy", "second"] });
    expect((await s.request("POST", "definitions/copy", FILE)).body.warnings).toContain(
      "users: left out, since the import is into one vhost",
    );
    expect((await s.request("GET", "users/zoë")).status).toBe(404);
    const exported = await s.get("definitions/copy");
    expect((await s.request("POST", "definitions/second", exported)).status).toBe(204);
    const { queues, bindings, policies, parameters } = await s.get("definitions/second");
    expect([queues, bindings, policies, parameters].map(({ length }) => length)).toEqual([1, 2, 1, 2]);
    expect(exported).toMatchObject({ queues, bindings, policies, parameters });
  });

  test("makes a dead-letter queue before the same file's policy sends anything to it", async () => {
    const s = await site();
    const channel = await s.channel();
    await channel.assertQueue("q");
    await outcomeOf(channel, (c) => ["1", "2"].map((body) => c.sendToQueue("q", Buffer.from(body))));
    await s.request("POST", "definitions/%2F", {
      policies: [{ name: "p", pattern: "^q$", definition: { "max-length": 1, "dead-letter-exchange": "dead" } }],
      exchanges: [{ name: "dead", type: "fanout" }],
      queues: [queue("dead")],
      bindings: [binding("dead", "dead")],
    });
    await expect.poll(() => drain(channel, "dead")).toEqual(["1"]);
  });

  test("names what is not supported, and loads the rest", async () => {
    const logger = recordingLogger();
    const s = await site({ logger });
    const { status, body } = await s.request("POST", "definitions", {
      ...withMore("parameters", { vhost, component: "shovel", name: "move", value: { "src-uri": "amqp://u:hush@h" } }),
      exchanges: [...FILE.exchanges, { vhost, name: "dice", type: "x-random" }],
      bindings: [...FILE.bindings, binding("dice", "reçus")],
      polices: [{}],
    });
    expect([status, body.warnings]).toEqual([
      200,
      [
        expect.stringContaining("polices: no such section"),
        "parameters[2] 'move': shovel is not supported, and was left out",
        "exchanges[1] 'dice': the type x-random is not supported, so it was left out",
        "bindings[2]: the exchange 'dice' is not supported, so this binding was left out",
      ],
    ]);
    expect(logger.lines.flatMap(({ detail }) => detail ?? [])).toEqual(body.warnings);
    await expectLoaded(s);
  });
});

// Real exports of one small set-up, by the HTTP API and by `rabbitmqctl export_definitions`.
test.for(readdirSync(EXPORTS))("RabbitMQ's %s loads", async (name) => {
  const s = await site();
  const { status, body } = await s.request("POST", "definitions", readFileSync(new URL(name, EXPORTS)));
  expect([status, String(body.warnings)]).toEqual([200, expect.stringContaining("'move': shovel is not supported")]);
  expect(await s.logsIn("billing", "billing-sécret", "shop")).toBe(true);
  expect(await s.get("users/billing")).toMatchObject({ tags: ["management", "monitoring"] });
  expect(await s.get("vhost-limits")).toEqual([{ vhost: "shop", value: { "max-queues": 100 } }]);
  expect(await s.get("queues/shop/orders")).toMatchObject({
    type: "quorum",
    effective_policy_definition: { "max-length-bytes": 5e9 },
  });
  expect(await s.get("exchanges/shop/events/bindings/source")).toMatchObject([{ destination: "orders" }]);
});

describe("a wrong file changes nothing, and the answer says where", () => {
  const HERE = { vhost: "/" };
  test.for([
    [Buffer.from('{\r\n  "queues": [],\r\n}'), "line 3, column 1: not JSON"],
    [Buffer.from('{"vhosts":[{"name":"café"}]}', "latin1"), "it is not UTF-8"],
    [new FormData(), "no field named 'file'"],
    [[FILE], "expected an object"],
    [{ queues: Array(100_000).fill({}) }, "queues[19], name: it is missing; and more"],
    [{ users: [null] }, "users[0]: expected an object"],
    [{ ...FILE, queues: {} }, "queues: expected a list"],
    [withMore("queues", { vhost }), "queues[1], name: it is missing"],
    [withMore("queues", queue("q", { durable: "yes" })), "queues[1] 'q', durable:"],
    [withMore("queues", queue("q", { vhost: "absent" })), "queues[1] 'q': there is no vhost 'absent'"],
    [
      withMore("queues", queue("q", { arguments: { "x-max-length": "9" } })),
      "queues[1] 'q': invalid arg 'x-max-length'",
    ],
    [withMore("queues", queue("reçus")), "queues[1] 'reçus': the file has already defined it"],
    [withMore("queues", queue("old", { ...HERE, durable: false })), "queues[1] 'old': inequivalent arg 'durable'"],
    [withMore("queues", queue("a"), queue("b"), queue("c")), "queues[3] 'c': vhost 'café' may have only 3 queues"],
    [withMore("exchanges", { vhost, name: "x", type: "topical" }), "exchanges[1] 'x': "],
    [withMore("bindings", binding("events", "absent")), "bindings[2]: there is no queue 'absent' in vhost 'café'"],
    [withMore("bindings", binding("absent", "reçus")), "bindings[2]: there is no exchange 'absent'"],
    [withMore("bindings", binding("amq.headers", "reçus", { arguments: { "x-match": "most" } })), "bindings[2]: "],
    [withMore("permissions", { user: "absent", vhost, ...ALL }), "permissions[1]: there is no user 'absent'"],
    [withMore("permissions", { user: "guest", vhost, ...ALL, read: "(" }), "permissions[1]: invalid pattern"],
    [withMore("policies", { vhost, name: "p", ...POLICY, definition: { ttl: 1 } }), "policies[1] 'p': Validation"],
    [withMore("queues", queue(""), queue("z", { vhost: undefined })), "needs a name; queues[2] 'z': it names no vhost"],
  ])("%#: $1", async ([file, reason]) => {
    const s = await site();
    await s.put("queues/%2F/old", { durable: true });
    const before = await s.get("definitions");
    const { status, body } = await s.request("POST", "definitions", file);
    expect([status, body.reason]).toEqual([400, expect.stringContaining(reason)]);
    expect(await s.get("definitions")).toEqual(before);
  });
});

describe("definitions at start", () => {
  function saved(content) {
    const path = join(tempFolder(), "définitions.json");
    writeFileSync(path, content);
    return path;
  }

  test("come from an object or a file, and an embedded broker's url still works", async () => {
    const inMemory = await site({ definitions: FILE });
    const onDisk = await site({ definitions: saved(`\uFEFF${JSON.stringify(FILE)}\r\n`), dataDir: tempFolder() });
    for (const s of [inMemory, onDisk]) {
      await expectLoaded(s);
      const connection = await connectAmqplib(s.broker.url);
      expect(await (await connection.createChannel()).assertQueue("q")).toMatchObject({ queue: "q" });
      await connection.close();
    }
  });

  test("are given to the command by a flag, and their administrator takes guest's place", async () => {
    const file = saved(JSON.stringify(FILE));
    const { port, output } = await serveChild("--data-dir", tempFolder(), "--definitions", file);
    await expect(connectAmqplib(`amqp://guest:guest@127.0.0.1:${port}`)).rejects.toThrow("ACCESS_REFUSED");
    expect(output.stdout).not.toContain("guest");
    const connection = await connectAmqplib({
      hostname: "127.0.0.1",
      port,
      username: "zoë",
      password: "pässword",
      vhost: encodeURI(vhost),
    });
    expect(await (await connection.createChannel()).checkQueue("reçus")).toMatchObject({ messageCount: 0 });
    await connection.close();
  });

  test("leave a queue that differs as it is, with a warning", async () => {
    const [dataDir, logger] = [tempFolder(), recordingLogger()];
    await (await site({ dataDir, definitions: FILE })).broker.close();
    await expectLoaded(
      await site({ dataDir, logger, definitions: { ...FILE, queues: [queue("reçus", { auto_delete: true })] } }),
    );
    expect(JSON.stringify(logger.lines)).toContain("queues[0] 'reçus': it exists with other settings");
  });

  test("stop the start if they are wrong, and leave the folder usable", async () => {
    const dataDir = join(tempFolder(), "data");
    const broken = saved("{");
    await expect(site({ dataDir, definitions: broken })).rejects.toThrow(`${broken}: line 1, column 2`);
    await expect(site({ dataDir, definitions: `${broken}.absent` })).rejects.toThrow("ENOENT");
    expect(existsSync(dataDir)).toBe(false);
    const definitions = withMore("bindings", binding("absent", "reçus"));
    await expect(site({ dataDir, definitions })).rejects.toThrow("bindings[2]: there is no exchange 'absent'");
    expect(await (await site({ dataDir })).logsIn("guest", "guest")).toBe(true);
  });
});
