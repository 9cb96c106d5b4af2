import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Directory } from "../../src/broker/access/directory.ts";
import { seedDirectory } from "../../src/broker/access/first-start.ts";
import { HASHES_WAITING_MAX, HASHES_WAITING_PER_PLACE_MAX, HashQueue } from "../../src/broker/access/hash-queue.ts";
import {
  FAILURE_PAUSE_MS,
  FORGET_AFTER_MS,
  FREE_FAILURES,
  WAITING_MAX,
} from "../../src/broker/access/login-throttle.ts";
import { hashPassword, SCRYPT } from "../../src/broker/access/passwords.ts";
import { ManualClock } from "../../src/server/manual-clock.ts";
import { memoryDirectoryStore } from "../../src/storage/memory/memory-directory.ts";
import { tempFolder } from "../support/child-broker.ts";
import { recordingLogger } from "../support/recording-logger.ts";
import { ALL, passwordOf, site } from "./support.ts";

/** Counts the scrypt hashes of these passwords only, since the brokers of earlier tests may still be hashing others. */
function countHashes(...passwords) {
  const hashes = { count: 0 };
  const { scrypt } = crypto;
  crypto.scrypt = (password, ...rest) => {
    if (passwords.includes(Buffer.from(password).toString())) hashes.count++;
    scrypt(password, ...rest);
  };
  syncBuiltinESMExports();
  onTestFinished(() => {
    crypto.scrypt = scrypt;
    syncBuiltinESMExports();
  });
  return hashes;
}

describe("passwords", () => {
  test("a new one is hashed with scrypt, once for any number of logins, and a change takes effect at once", async () => {
    const s = await site();
    await s.put("users/ann", { password: "première", tags: "" });
    await s.grant("ann", ALL);
    expect((await s.get("users/ann")).hashing_algorithm).toBe("leveret_password_hashing_scrypt");
    const hashes = countHashes("première");
    const logins = await Promise.all(Array.from({ length: 40 }, () => s.logsIn("ann", "première")));
    expect([new Set(logins), hashes.count]).toEqual([new Set([true]), 1]);
    expect(await s.logsIn("ann", "premiere")).toBe(false);

    await s.put("users/ann", { password: "second", tags: "" });
    expect([await s.logsIn("ann", "première"), await s.logsIn("ann", "second")]).toEqual([false, true]);
  });

  test("a wrong one costs one slow hash, whether the user is unknown, has a quick hash, or has none", async () => {
    const s = await site();
    await s.put("users/slow", { password: "secret", tags: "" });
    await s.put("users/none", { tags: "" });
    await s.addUser("quick", ALL);
    const hashes = countHashes("not the secret", passwordOf("quick"));
    for (const name of ["unknown", "slow", "none", "quick"]) {
      hashes.count = 0;
      expect([name, await s.logsIn(name, "not the secret"), hashes.count]).toEqual([name, false, 1]);
    }
    await s.connect("quick");
    expect(hashes.count).toBe(1);
  });

  // RabbitMQ 4.2 accepts this password for each of them.
  test.for([
    ["sha256", "8qL5Vt62UbvwsSzpYZaYU7YWPxkulXM7Z4dofDWte5CudCPv"],
    ["sha512", "IahO0xg5wwRP6qdoJeMSbIwust02OKtObqpd1sT8vDAUsiwrKHBkK0cdJfrrOq8ii4M0kv2CY8AslmWfpcVnZgODk/c="],
    ["md5", "bowTKLDSjEtvq5EUbTWmw0lxNos="],
  ])("RabbitMQ's %s hash works", async ([digest, hash]) => {
    const s = await site();
    const secret = { password_hash: hash, hashing_algorithm: `rabbit_password_hashing_${digest}` };
    await s.put("users/ann", { ...secret, tags: "" });
    await s.grant("ann", ALL);
    expect([await s.logsIn("ann", "pässword"), await s.logsIn("ann", hash)]).toEqual([true, false]);
    expect(await s.get("users/ann")).toMatchObject(secret);
  });

  test.for([{}, { password: "" }, { password_hash: "" }])("a user made with %o cannot log in", async (secret) => {
    const s = await site();
    await s.put("users/ann", { ...secret, tags: "administrator" });
    await s.grant("ann", ALL);
    expect((await s.request("GET", "whoami", undefined, "ann", "")).status).toBe(401);
    expect(await s.logsIn("ann", "anything")).toBe(false);
  });

  test("none reaches the log or an error, even when it is put in the wrong place", async () => {
    const logger = recordingLogger();
    const s = await site({ logger });
    await s.put("users/ann", { password: "hush-1", tags: "" });
    const answers = [
      await s.logsIn("ann", "hush-2"),
      await s.logsIn("hush-3", "x"),
      await s.request("GET", "whoami", undefined, "ann", "hush-4"),
      await s.request("PUT", "users/bob", { password: ["hush-5"], password_hash: "hush-6 !", tags: "" }),
      await s.request("POST", "definitions", Buffer.from('{"users":[{"password":hush-7}]}')),
      await s.request("POST", "definitions", { users: ["hush-8", { name: "bob", password: 987654321 }] }),
    ];
    expect(logger.lines).toContainEqual(expect.objectContaining({ user: "ann", reason: "wrong password" }));
    expect(JSON.stringify([logger.lines, answers])).not.toMatch(/hush|987654321/);
  });
});

describe("where a login comes from", () => {
  const LOCAL = { address: "127.0.0.1", isLoopback: true };
  const REMOTE = { address: "192.0.2.1", isLoopback: false };

  async function gate() {
    const clock = new ManualClock();
    const directory = await Directory.open({ store: memoryDirectoryStore(), clock, logger: recordingLogger() });
    await seedDirectory(directory);
    await directory.edit((edit) => edit.putUser("ann", { password: edit.get("user", "guest").password }));
    const logIn = async (password, caller = REMOTE, username = "ann") =>
      (await directory.authenticator.logIn({ username, password: Buffer.from(password) }, caller)) !== undefined;
    const useUpFreeFailures = async (username = "ann") => {
      for (let n = 0; n < FREE_FAILURES; n++) await logIn("wrong", REMOTE, username);
    };
    // The second call lets the logins that were woken run on.
    const advance = (ms) => clock.advance(ms, () => true).then(() => clock.advance(0, () => true));
    // A failure is known only after a hash, which takes real time.
    const pauses = vi.spyOn(clock, "after");
    const pausesBegun = (count) =>
      vi.waitUntil(() => pauses.mock.calls.length === count, { timeout: 30_000, interval: 5 });
    return { directory, logIn, useUpFreeFailures, advance, pausesBegun };
  }

  test("guest is let in only from this machine", async () => {
    const { logIn } = await gate();
    expect([await logIn("guest", LOCAL, "guest"), await logIn("guest", REMOTE, "guest")]).toEqual([true, false]);
    expect(await logIn("guest", REMOTE, "ann")).toBe(true);
  });

  test("after many failures, guesses take turns with a pause, and other addresses are not held up", async () => {
    const { logIn, useUpFreeFailures, advance, pausesBegun } = await gate();
    await useUpFreeFailures();
    const verdicts = [];
    for (const password of ["a", "b", "guest"]) logIn(password).then((verdict) => verdicts.push(verdict));
    expect(await logIn("guest", LOCAL)).toBe(true);
    await pausesBegun(1);
    await advance(FAILURE_PAUSE_MS - 1);
    expect(verdicts).toEqual([]);
    await advance(1);
    expect(verdicts).toEqual([false]);
    await pausesBegun(2);
    await advance(FAILURE_PAUSE_MS);
    expect(verdicts).toEqual([false, false, true]);
  });

  test("a flood of guesses is turned away unchecked, and is forgotten in time", async () => {
    const { logIn, useUpFreeFailures, advance, pausesBegun } = await gate();
    await useUpFreeFailures();
    const waiting = Array.from({ length: WAITING_MAX }, () => logIn("wrong"));
    expect(await logIn("guest")).toBe(false);
    for (const [index, attempt] of waiting.entries()) {
      await pausesBegun(index + 1);
      await Promise.all([attempt, advance(FAILURE_PAUSE_MS)]);
    }
    await advance(FORGET_AFTER_MS);
    expect([await logIn("wrong"), await logIn("guest")]).toEqual([false, true]);
  }, 60_000);

  test("a flood of made-up names does not keep out a user from the same address", async () => {
    const { directory, logIn } = await gate();
    const password = await hashPassword("right", SCRYPT);
    await directory.edit((edit) => edit.putUser("bea", { password }));
    const flood = Array.from({ length: HASHES_WAITING_MAX }, (_, index) => logIn("wrong", REMOTE, `nobody ${index}`));
    expect(await logIn("right", REMOTE, "bea")).toBe(true);
    expect(await Promise.all(flood)).not.toContain(true);
  });

  test("an unknown name is paused for its own failures only, as a user is", async () => {
    const { logIn, useUpFreeFailures, advance, pausesBegun } = await gate();
    await useUpFreeFailures("nobody");
    // The clock stands still, so a pause here would never end.
    expect(await logIn("wrong", REMOTE, "nobody else")).toBe(false);
    const paused = logIn("wrong", REMOTE, "nobody");
    await pausesBegun(1);
    await advance(FAILURE_PAUSE_MS);
    expect(await paused).toBe(false);
  });
});

describe("the queue of slow hashes", () => {
  test("lets places take turns", async () => {
    const queue = new HashQueue();
    const order = [];
    await Promise.all(["a", "a", "a", "b"].map((place) => queue.run(place, async () => order.push(place))));
    expect(order).toEqual(["a", "b", "a", "a"]);
  });

  test.for([
    ["one place", HASHES_WAITING_PER_PLACE_MAX, () => "a", "ran"],
    ["all places", HASHES_WAITING_MAX, (index) => `place ${index}`, undefined],
  ])("is bounded for %s, and has room again afterwards", async ([, most, placeAt, elsewhere]) => {
    const queue = new HashQueue();
    const run = (place) => queue.run(place, async () => "ran");
    const places = [...Array.from({ length: most + 1 }, (_, index) => placeAt(index)), "elsewhere"];
    expect(await Promise.all(places.map(run))).toEqual([...Array(most).fill("ran"), undefined, elsewhere]);
    expect(await run(placeAt(0))).toBe("ran");
  });
});

describe("the default user", () => {
  test("replaces guest, and is made only at the first start", async () => {
    const options = { dataDir: tempFolder(), defaultUser: "ops", defaultPassword: "first", defaultVhost: "shop" };
    const first = await site(options);
    expect([await first.logsIn("ops", "first", "shop"), await first.logsIn("guest", "guest")]).toEqual([true, false]);
    expect((await first.request("GET", "vhosts?columns=name", undefined, "ops", "first")).body).toEqual([
      { name: "shop" },
    ]);
    await first.broker.close();
    const second = await site({ ...options, defaultPassword: "second" });
    expect([await second.logsIn("ops", "first", "shop"), await second.logsIn("ops", "second")]).toEqual([true, false]);
  });

  test("stays deleted", async () => {
    const dataDir = tempFolder();
    const first = await site({ dataDir });
    await first.addUser("ann", ALL, "administrator");
    await first.delete("users/guest");
    await first.broker.close();
    const second = await site({ dataDir });
    expect(await second.get("users?columns=name", "ann")).toEqual([{ name: "ann" }]);
  });
});
