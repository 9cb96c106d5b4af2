import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { check, copyOf, filesOf } from "../faults/damage.ts";
import { connect, openConfirmChannel, ownBroker } from "../support/broker.ts";
import { bodiesOf, eventually, store, takeAll } from "../support/durable.ts";
import { exists, getMany, readyCount, subscribe } from "../support/messaging.ts";
import { HOUR_MS, LARGE_BODY, MADE_AT_MS, PROPERTIES } from "./fixture-contents.mjs";

const FIXTURES = fileURLToPath(new URL("../fixtures/", import.meta.url));
const FORMATS = readdirSync(FIXTURES).filter((name) => name.startsWith("format-"));

describe.for(FORMATS)("a data folder of %s", (format) => {
  const folder = FIXTURES + format;

  /** A broker on a copy, with its clock this long after the folder was made. */
  function open(laterMs = HOUR_MS / 2) {
    const offsetMs = MADE_AT_MS + laterMs - performance.now();
    const now = vi.spyOn(Date, "now").mockImplementation(() => Math.floor(offsetMs + performance.now()));
    onTestFinished(() => now.mockRestore());
    return ownBroker({ dataDir: copyOf(folder) });
  }

  test("is sound, and has messages in both chunks and the journal", async () => {
    expect(await check(copyOf(folder))).toMatchObject({ damage: [], notes: [] });
    const holds = (kind, text) => filesOf(folder, kind).some((path) => readFileSync(path).includes(text));
    expect([holds("chunks", "in a chunk"), holds("chunks", "in the journal")]).toEqual([true, false]);
    expect(bodiesOf(await takeAll(await openConfirmChannel(await open()), "both"))).toEqual([
      "in a chunk",
      "in the journal",
    ]);
  });

  test.for(["chunks", "journal"])("keeps every feature that is in its %s", async (part) => {
    const connection = await connect(await open());
    const channel = await openConfirmChannel(connection);
    const name = (suffix) => `${part}.${suffix}`;
    const take = (suffix) => takeAll(channel, name(suffix));
    const expectBodies = async (bodiesBySuffix) => {
      for (const [suffix, bodies] of Object.entries(bodiesBySuffix))
        expect(bodiesOf(await take(suffix)), suffix).toEqual(bodies);
    };

    const plain = await take("plain");
    expect(bodiesOf(plain)).toEqual(["full", "", LARGE_BODY]);
    expect(plain[0].properties).toMatchObject(PROPERTIES);
    const [dead] = await take("dead");
    expect(dead.properties.headers["x-death"]).toMatchObject([{ queue: name("rejected"), reason: "rejected" }]);
    expect((await take("quorum"))[0].properties.headers["x-delivery-count"]).toBe(1);
    await expect(store(channel, name("length"), ["over"])).rejects.toThrow("nacked");
    expect(bodiesOf(await getMany(channel, name("groups"), 2))).toEqual(["a1", "b1"]);
    expect(await channel.get(name("groups"))).toBe(false);
    expect(await exists(connection, "queue", name("deleted"))).toBe(false);

    for (const key of ["key", "new"]) {
      const headers = { side: "right", "x-deduplication-header": key };
      channel.publish(name("topic"), "eu.new", Buffer.from(key), { headers });
      await store(channel, name("once"), [key], { headers });
    }
    channel.publish(name("topic"), "us.new", Buffer.from("unrouted"));
    await expectBodies({ left: ["shared", "new"], right: ["shared", "new"], unrouted: ["unrouted"], once: ["new"] });
    await expectBodies({ priority: ["high", "low"], length: ["1234567890"], purged: [], rejected: [] });

    await expectBodies({ retry: [], schedule: [], delayed: [], dead: [] });

    await channel.prefetch(10);
    const reader = await subscribe(channel, name("stream"), { arguments: { "x-stream-offset": 1 } });
    expect(bodiesOf(await reader.take(1))).toEqual(["one"]);
  });

  test.for(["chunks", "journal"])("acts on the times that are in its %s", async (part) => {
    const channel = await openConfirmChannel(await open(3 * HOUR_MS));
    const due = {
      retry: ["retried"],
      schedule: ["scheduled"],
      delayed: ["delayed"],
      dead: ["own ttl", "rejected", "ttl"],
    };
    for (const [suffix, bodies] of Object.entries(due)) {
      await eventually(async () => expect(await readyCount(channel, `${part}.${suffix}`)).toBe(bodies.length));
      expect(bodiesOf(await takeAll(channel, `${part}.${suffix}`)).sort()).toEqual(bodies);
    }
    await expect(channel.assertQueue(`${part}.expires`)).rejects.toThrow("x-expires");
  });

  test("keeps its users, permissions and policies", async () => {
    const broker = await open();
    const login = (password) => connect({ url: `amqp://billing:${password}@127.0.0.1:${broker.port}` }, "/shop");
    await expect(login("wrong")).rejects.toThrow("ACCESS");
    const connection = await login("fixture");
    expect(connection.connection.serverProperties.cluster_name).toBe("fixture");
    const channel = await openConfirmChannel(connection);
    await store(channel, "invoices", ["pushed out", "kept"]);
    expect(bodiesOf(await takeAll(channel, "invoices"))).toEqual(["kept"]);
    await store(channel, "invoices", ["expired"]);
    vi.mocked(Date.now).mockReturnValue(MADE_AT_MS + 3 * HOUR_MS);
    expect(await channel.get("invoices")).toBe(false);
    await expect(channel.assertQueue("orders")).rejects.toThrow("403");

    const other = await openConfirmChannel(await login("fixture"));
    other.publish("amq.topic", "us.new", Buffer.from(""));
    await expect(other.checkQueue("invoices")).rejects.toThrow("access to topic");
  });
});
