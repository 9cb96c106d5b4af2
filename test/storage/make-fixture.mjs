// Makes the data folder that fixture.test.ts opens. Run it once for each new format, and keep the older folders:
//   npm run build && node test/storage/make-fixture.mjs test/fixtures/format-1
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import amqp from "amqplib";
import { startBroker } from "../../dist/index.js";
import { DEFINITIONS, HOUR_MS, LARGE_BODY, MADE_AT_MS, PROPERTIES } from "./fixture-contents.mjs";

const [target] = process.argv.slice(2);
if (target === undefined || existsSync(target)) throw new Error("name a folder that does not exist yet");

/** Every name begins with the part of the store that it is left in. */
async function fill(channel, part) {
  const name = (suffix) => `${part}.${suffix}`;
  const deadLetters = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": name("dead") };
  const publish = (exchange, key, body, options) => {
    channel.publish(exchange, key, Buffer.from(body), { persistent: true, ...options });
    return channel.waitForConfirms();
  };
  const queue = async (suffix, args, ...messages) => {
    await channel.assertQueue(name(suffix), { arguments: args });
    for (const [body, options] of messages) await publish("", name(suffix), body, options);
  };
  const get = (suffix) => channel.get(name(suffix));
  const headers = (table) => ({ headers: table });

  await queue("dead", {});
  await queue("plain", {}, ["acked"], ["full", PROPERTIES], ["transient", { persistent: false }], [""], [LARGE_BODY]);
  channel.ack(await get("plain"));
  await queue("rejected", deadLetters, ["rejected"]);
  channel.reject(await get("rejected"), false);
  await queue("ttl", { "x-message-ttl": 2 * HOUR_MS, ...deadLetters }, ["ttl"], ["own ttl", { expiration: HOUR_MS }]);
  await queue("expires", { "x-expires": HOUR_MS });
  await queue("length", { "x-max-length-bytes": 10, "x-overflow": "reject-publish" }, ["1234567890"]);
  await queue("priority", { "x-max-priority": 5 }, ["low", { priority: 1 }], ["high", { priority: 5 }]);
  await queue("quorum", { "x-queue-type": "quorum" }, ["returned", { persistent: false }]);
  channel.reject(await get("quorum"), true);
  await queue("retry", { "x-delayed-retry-type": "all", "x-delayed-retry-min": HOUR_MS }, ["retried"]);
  channel.reject(await get("retry"), true);
  await queue("stream", { "x-queue-type": "stream" }, ["zero"], ["one"]);
  await queue("schedule", {}, ["scheduled", headers({ "x-deliver-at": MADE_AT_MS + HOUR_MS })]);
  const ofTenant = (body) => [body, headers({ tenant: body[0] })];
  await queue("groups", { "x-group-header": "tenant" }, ...["a1", "a2", "b1"].map(ofTenant));
  await queue("once", { "x-message-deduplication": true }, ["first", headers({ "x-deduplication-header": "key" })]);
  channel.ack(await get("once"));
  await queue("purged", {}, ["purged"]);
  await channel.purgeQueue(name("purged"));
  await queue("deleted", {}, ["deleted"]);
  await channel.deleteQueue(name("deleted"));

  for (const suffix of ["left", "right", "unrouted", "delayed"]) await queue(suffix, {});
  await channel.assertExchange(name("spare"), "fanout");
  await channel.bindQueue(name("unrouted"), name("spare"), "");
  await channel.assertExchange(name("headers"), "headers");
  await channel.bindQueue(name("right"), name("headers"), "", { "x-match": "all", side: "right" });
  await channel.assertExchange(name("topic"), "topic", {
    alternateExchange: name("spare"),
    arguments: { "x-message-deduplication": true },
  });
  await channel.bindQueue(name("left"), name("topic"), "eu.*");
  await channel.bindExchange(name("headers"), name("topic"), "eu.#");
  await publish(name("topic"), "eu.new", "shared", headers({ side: "right", "x-deduplication-header": "key" }));
  await channel.assertExchange(name("later"), "x-delayed-message", { arguments: { "x-delayed-type": "fanout" } });
  await channel.bindQueue(name("delayed"), name("later"), "");
  await publish(name("later"), "", "delayed", headers({ "x-delay": HOUR_MS }));
}

async function openChannel(url) {
  const connection = await amqp.connect(url);
  return connection.on("error", () => {}).createConfirmChannel();
}

Date.now = () => MADE_AT_MS + Math.floor(performance.now());
const dataDir = mkdtempSync(join(tmpdir(), "leveret-fixture-"));

const first = await startBroker({ dataDir, definitions: DEFINITIONS });
const early = await openChannel(first.url);
await fill(early, "chunks");
await early.assertQueue("both");
for (const body of ["acked later", "in a chunk"]) early.sendToQueue("both", Buffer.from(body), { persistent: true });
await early.waitForConfirms();
await first.close();

const second = await startBroker({ dataDir });
const late = await openChannel(second.url);
late.ack(await late.get("both"));
late.sendToQueue("both", Buffer.from("in the journal"), { persistent: true });
await fill(late, "journal");
// Once it is idle, its files are what a crash would leave.
await sleep(300);
cpSync(dataDir, target, { recursive: true, filter: (path) => !["lock", "pid", "ballast"].includes(basename(path)) });
await second.close();
rmSync(dataDir, { recursive: true });
