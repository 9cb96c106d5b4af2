import { randomBytes, randomUUID } from "node:crypto";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type Backend, DamageError } from "../../src/storage/backend.ts";
import { migrateSchema } from "../../src/storage/postgres/schema.ts";
import { FencedError, Tenure } from "../../src/storage/postgres/tenure.ts";
import { describeBackend, describeLastingBackend } from "../contract/backend-contract.ts";
import { newDatabase, openDatabase, ownServer, takeShard } from "./support/databases.ts";
import { sql } from "./support/postgres-server.ts";
import { wireTo } from "./support/wire.ts";

const append = ({ journal }: Backend, text: string) => journal.append(Buffer.from(text), true);

async function journalOf(url: string): Promise<string[]> {
  const batches: string[] = [];
  await (await takeShard(url)).backend.journal.replay(undefined, (records) => batches.push(String(records)));
  return batches;
}

const waitingFor = (url: string, event: string) =>
  sql(url, "SELECT pid FROM pg_stat_activity WHERE wait_event = $1 AND datname = current_database()", [event]);

describe("the contract", () => {
  const newPlace = async () => {
    const url = await newDatabase();
    // Another shard's rows, with the same numbers, must stay out of sight.
    const { backend: neighbour } = await takeShard(url, 1);
    await append(neighbour, "next door");
    await neighbour.catalog.commit(new Map([["gone", Buffer.from("next door")]]));
    await (await neighbour.chunks.create(1)).write(Buffer.from("next door"));
    return async () => (await takeShard(url)).backend;
  };
  describeBackend(newPlace);
  describeLastingBackend(newPlace);
});

describe("fencing", () => {
  const writes: Record<string, (backend: Backend) => Promise<void>> = {
    append: (backend) => append(backend, "late"),
    release: ({ journal }) => journal.release([1]),
    commit: ({ catalog }) => catalog.commit(new Map([["key", Buffer.from("late")]])),
    write: async ({ chunks }) => (await chunks.create(2)).write(Buffer.from("late")),
    remove: ({ chunks }) => chunks.remove(1),
  };
  test.each(Object.keys(writes))("an earlier holder's %s is refused and changes nothing", async (name) => {
    const url = await newDatabase();
    const { backend: earlier } = await takeShard(url);
    await append(earlier, "in time");
    await (await earlier.chunks.create(1)).write(Buffer.from("in time"));
    const { backend } = await takeShard(url);
    await expect(writes[name](earlier)).rejects.toThrow(FencedError);
    expect([await backend.catalog.load(), await backend.chunks.list()]).toEqual([new Map(), [1]]);
    expect(await journalOf(url)).toEqual(["in time"]);
  });

  test("a file that the next holder has removed is not taken for damaged", async () => {
    const url = await newDatabase();
    const { backend: earlier } = await takeShard(url);
    await (await earlier.chunks.create(1)).write(Buffer.from("in time"));
    await (await takeShard(url)).backend.chunks.remove(1);
    await expect(earlier.chunks.read(1, 0, 7)).rejects.toThrow(FencedError);
  });

  test("a write that begins during a takeover is refused", async () => {
    const url = await newDatabase();
    const { backend } = await takeShard(url);
    const taker = new pg.Client(url);
    await taker.connect();
    onTestFinished(() => taker.end());
    await taker.query(`BEGIN; UPDATE leveret.fences SET tenure = '${randomUUID()}'`);
    const refused = expect(append(backend, "late")).rejects.toThrow(FencedError);
    await expect.poll(() => waitingFor(url, "transactionid")).toHaveLength(1);
    await taker.query("COMMIT");
    await refused;
    expect(await journalOf(url)).toEqual([]);
  });

  test("of several nodes that claim at once, one gets the shard", async () => {
    const database = openDatabase(await newDatabase());
    await migrateSchema(database);
    let tenure: string | null = null;
    for (let round = 0; round < 5; round++) {
      const claims = await Promise.all([1, 2, 3, 4].map(() => Tenure.claim(database, { id: 0, tenure }, randomUUID())));
      const winners = claims.filter((claim) => claim !== undefined);
      expect(winners).toHaveLength(1);
      tenure = winners[0].id;
    }
  });
});

describe("a commit whose outcome is unknown", () => {
  test.each(["dropAnswers", "cut"] as const)("is in the journal once (%s)", async (fault) => {
    const url = await newDatabase();
    const wire = await wireTo(url);
    const { backend, tenure } = await takeShard(wire.url);
    const outages: boolean[] = [];
    tenure.onOutage = (cause) => outages.push(cause !== undefined);
    await append(backend, "one");
    wire[fault]();
    const appended = append(backend, "two");
    if (fault === "cut") await expect.poll(() => outages).toEqual([true]);
    else await expect.poll(() => sql(url, "TABLE leveret.journal")).toHaveLength(2);
    wire.mend();
    await appended;
    await append(backend, "three");
    expect(outages).toEqual([true, false]);
    expect(await journalOf(url)).toEqual(["one", "two", "three"]);
  });

  test("is not taken for done while the standby lacks it, however often the wait is cancelled", async () => {
    const server = await ownServer();
    // The broker's own setting must win over this one.
    await sql(server.url, "ALTER ROLE leveret SET synchronous_commit = off");
    const { backend } = await takeShard(server.url);
    await server.requireStandby();

    let isDone = false;
    const appended = append(backend, "one").then(() => (isDone = true));
    const cancelled = new Set<number>();
    await expect
      .poll(async () => {
        for (const { pid } of await waitingFor(server.url, "SyncRep")) {
          await sql(server.url, "SELECT pg_cancel_backend($1)", [pid]);
          cancelled.add(pid);
        }
        return cancelled.size;
      })
      .toBeGreaterThanOrEqual(3);
    expect(isDone).toBe(false);
    await server.requireNoStandby();
    await appended;
    expect(await journalOf(server.url)).toEqual(["one"]);
  });
});

describe("damage", () => {
  test.each([
    ["UPDATE leveret.journal SET records = 'changed' WHERE seq = 2", /batch 2 .* checksum/],
    ["DELETE FROM leveret.journal WHERE seq = 1", /batch 1 .* missing/],
    ["DELETE FROM leveret.journal WHERE seq = 2", /batch 2 .* missing/],
  ])("%s stops the replay", async (harm, message) => {
    const url = await newDatabase();
    const { backend } = await takeShard(url);
    for (const text of ["one", "two"]) await append(backend, text);
    await sql(url, harm);
    const error = await journalOf(url).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(DamageError);
    expect(error.message).toMatch(message);
  });

  test("a holder stops when the database has lost a commit", async () => {
    const url = await newDatabase();
    const { backend } = await takeShard(url);
    await append(backend, "one");
    await sql(url, "UPDATE leveret.fences SET seq = 0");
    await expect(append(backend, "two")).rejects.toThrow(FencedError);
  });

  test("a holder stops when a failover has lost a chunk file, whose messages the journal still has", async () => {
    const url = await newDatabase();
    const { backend, tenure } = await takeShard(url);
    tenure.onFenced = vi.fn();
    await append(backend, "one");
    await (await backend.chunks.create(1)).write(Buffer.from("one"));
    await sql(url, "DELETE FROM leveret.chunks; UPDATE leveret.fences SET seq = 0 WHERE lane = 'checkpoint'");
    await expect(backend.chunks.read(1, 0, 3)).rejects.toThrow(FencedError);
    await expect(append(backend, "one is settled")).rejects.toThrow(FencedError);
    expect(tenure.onFenced).toHaveBeenCalledOnce();
    expect(await journalOf(url)).toEqual(["one"]);
  });
});

describe("the database", () => {
  test("is set up once when several nodes start together", async () => {
    const url = await newDatabase();
    const keys = await Promise.all([1, 2, 3].map(() => migrateSchema(openDatabase(url))));
    expect(new Set(keys.map((key) => key.toString("hex"))).size).toBe(1);
  });

  test("is refused if a newer version has set it up", async () => {
    const url = await newDatabase();
    await migrateSchema(openDatabase(url));
    await sql(url, "INSERT INTO leveret.migrations SELECT max(version) + 1 FROM leveret.migrations");
    await expect(migrateSchema(openDatabase(url))).rejects.toThrow("needs a newer Leveret");
  });

  test("is refused with fsync off", async () => {
    const { url } = await ownServer("fsync=off");
    await expect(migrateSchema(openDatabase(url))).rejects.toThrow("fsync off");
  });

  test("ends the session of a lost machine within a minute", async () => {
    const [{ probingS, unacknowledgedMs }] = await openDatabase(await newDatabase()).query<Record<string, number>>({
      text: `SELECT current_setting('tcp_user_timeout')::integer AS "unacknowledgedMs",
        current_setting('tcp_keepalives_idle')::integer + current_setting('tcp_keepalives_interval')::integer
          * current_setting('tcp_keepalives_count')::integer AS "probingS"`,
    });
    expect(probingS).toBeLessThan(60);
    expect(unacknowledgedMs).toBeGreaterThan(0);
    expect(unacknowledgedMs).toBeLessThan(60_000);
  });

  test("keeps no session for a commit that has given up waiting for the standby", async () => {
    const server = await ownServer();
    await server.requireStandby();
    const commit = openDatabase(server.url).query({ text: "CREATE TABLE late ()", deadlineMs: 500 });
    await expect(commit).rejects.toThrow("no answer");
    await expect
      .poll(() => sql(server.url, "SELECT FROM pg_stat_activity WHERE application_name = 'test'"))
      .toEqual([]);
  });

  test("gets the room of released batches back without autovacuum", async () => {
    const { url } = await ownServer("autovacuum=off");
    const { journal } = (await takeShard(url)).backend;
    const batch = randomBytes(4 * 1024 * 1024);
    for (let i = 0; i < 17; i++) await journal.append(batch, true);
    await journal.release(await journal.mark());
    const tableBytes = async () => (await sql(url, "SELECT pg_table_size('leveret.journal')::float8 AS n"))[0].n;
    await expect.poll(tableBytes).toBeLessThan(batch.length);
  });
});
