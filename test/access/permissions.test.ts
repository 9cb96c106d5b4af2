import { describe, expect, test } from "vitest";
import { dialRaw } from "../support/broker.ts";
import { ALL, closingOf, NONE, outcomeOf, passwordOf, site } from "./support.ts";

const REPLY_TO = "amq.rabbitmq.reply-to";
const BODY = Buffer.from("m");
const refusal = (operation, subject) =>
  `ACCESS_REFUSED - ${operation} access to ${subject} in vhost '/' refused for user 'ann'`;

/** With the queue `q` and the topic exchanges `x` and `y`, and the user `ann`. */
async function furnished(permission = NONE) {
  const s = await site();
  const admin = await s.channel();
  await admin.assertQueue("q");
  for (const name of ["x", "y"]) await admin.assertExchange(name, "topic");
  await s.addUser("ann", permission);
  return { ...s, admin, attempt: async (act) => outcomeOf(await s.channel("ann"), act) };
}

const OPERATIONS = [
  ["exchange.declare", (c) => c.assertExchange("new", "direct"), { configure: "exchange new" }],
  ["exchange.declare again", (c) => c.assertExchange("x", "topic"), { configure: "exchange x" }],
  [
    "exchange.declare with an alternate",
    (c) => c.assertExchange("new", "direct", { alternateExchange: "y" }),
    { configure: "exchange new", read: "exchange new", write: "exchange y" },
  ],
  ["exchange.delete", (c) => c.deleteExchange("x"), { configure: "exchange x" }],
  ["exchange.delete of nothing", (c) => c.deleteExchange("absent"), { configure: "exchange absent" }],
  ["exchange.bind", (c) => c.bindExchange("y", "x", "k"), { write: "exchange y", read: "exchange x" }],
  ["exchange.unbind", (c) => c.unbindExchange("y", "x", "k"), { write: "exchange y", read: "exchange x" }],
  ["queue.declare", (c) => c.assertQueue("new"), { configure: "queue new" }],
  ["queue.declare again", (c) => c.assertQueue("q"), { configure: "queue q" }],
  [
    "queue.declare with a dead-letter exchange",
    (c) => c.assertQueue("new", { deadLetterExchange: "" }),
    { configure: "queue new", read: "queue new", write: "exchange amq.default" },
  ],
  ["queue.delete", (c) => c.deleteQueue("q"), { configure: "queue q" }],
  ["queue.bind", (c) => c.bindQueue("q", "x", "k"), { write: "queue q", read: "exchange x" }],
  ["queue.unbind", (c) => c.unbindQueue("q", "x", "k"), { write: "queue q", read: "exchange x" }],
  ["queue.purge", (c) => c.purgeQueue("q"), { read: "queue q" }],
  ["basic.publish", (c) => c.publish("x", "k", BODY), { write: "exchange x" }],
  ["basic.publish to a queue", (c) => c.sendToQueue("q", BODY), { write: "exchange amq.default" }],
  ["basic.get", (c) => c.get("q"), { read: "queue q" }],
  ["basic.consume", (c) => c.consume("q", () => {}), { read: "queue q" }],
];

test.for(OPERATIONS)("%s needs each of its permissions, and no more", async ([, act, needs]) => {
  const s = await furnished();
  const wanted = Object.entries(needs).map(([operation, subject]) => [operation, ...subject.split(" ")]);
  for (const [operation, kind, name] of wanted) {
    await s.grant("ann", { ...ALL, [operation]: `^(?!${name}$)` });
    expect(await s.attempt(act)).toBe(refusal(operation, `${kind} '${name}'`));
  }
  await s.grant("ann", Object.fromEntries(wanted.map(([operation, , name]) => [operation, `^${name}$`])));
  expect(await s.attempt(act)).toBe("ok");
});

test.for([
  ["queue", "q", (c) => c.checkQueue("q")],
  ["exchange", "x", (c) => c.checkExchange("x")],
])("a passive declare of a %s needs any one permission on it", async ([kind, name, act]) => {
  const s = await furnished();
  expect(await s.attempt(act)).toBe(refusal("configure", `${kind} '${name}'`));
  for (const operation of ["configure", "write", "read"]) {
    await s.grant("ann", { [operation]: name });
    expect(await s.attempt(act)).toBe("ok");
  }
});

test("a refusal does not tell whether something exists", async () => {
  const s = await furnished();
  expect(await s.attempt((c) => c.publish("absent", "", BODY))).toBe(refusal("write", "exchange 'absent'"));
  expect(await s.attempt((c) => c.get("absent"))).toBe(refusal("read", "queue 'absent'"));
  expect(await s.attempt((c) => c.checkQueue("absent"))).toBe(refusal("configure", "queue 'absent'"));
});

test("a server-named queue, and the empty name that then stands for it, are checked by the real name", async () => {
  const s = await furnished();
  expect(await s.attempt((c) => c.assertQueue(""))).toMatch(/configure access to queue 'amq\.gen-/);
  await s.grant("ann", { configure: "^amq\\.gen", read: "^$" });
  expect(await s.attempt((c) => c.assertQueue("").then(() => c.get("")))).toMatch(/read access to queue 'amq\.gen-/);
});

test("a route that another user has just used is checked all the same", async () => {
  const s = await furnished({ write: "^y$" });
  await s.admin.bindQueue("q", "x", "#");
  await outcomeOf(s.admin, (c) => c.publish("x", "k", BODY));
  const both = (c) => [c.publish("y", "k", BODY), c.publish("x", "k", BODY)];
  expect(await s.attempt(both)).toBe(refusal("write", "exchange 'x'"));
  expect((await s.admin.checkQueue("q")).messageCount).toBe(1);
});

test("a virtual host is entered only with a permission there", async () => {
  const s = await site();
  await s.addUser("ann", undefined, "administrator");
  const startOk = { response: `\0ann\0${passwordOf("ann")}` };
  expect(await dialRaw(s.broker).handshake({ startOk })).toMatchObject({
    code: 530,
    text: "NOT_ALLOWED - access to vhost '/' refused for user 'ann'",
  });
  await s.grant("ann", NONE);
  await s.connect("ann");
});

test("direct reply-to is open to a requester, but replying needs the default exchange", async () => {
  const s = await furnished({ write: "^x$" });
  await s.admin.bindQueue("q", "x", "#");
  const requester = await s.channel("ann");
  const { promise: reply, resolve } = withResolvers();
  await requester.consume(REPLY_TO, resolve, { noAck: true });
  await outcomeOf(requester, (c) => c.publish("x", "k", BODY, { replyTo: REPLY_TO }));
  const { replyTo } = (await s.admin.get("q")).properties;

  const answer = (c) => c.sendToQueue(replyTo, Buffer.from("answer"));
  expect(await s.attempt(answer)).toBe(refusal("write", "exchange 'amq.default'"));
  expect(await s.attempt((c) => c.checkQueue(replyTo))).toBe(refusal("configure", `queue '${replyTo}'`));
  await s.grant("ann", { write: "^amq\\.default$" });
  expect(await s.attempt((c) => c.checkQueue(replyTo).then(() => answer(c)))).toBe("ok");
  expect(String((await reply).content)).toBe("answer");
});

function withResolvers() {
  let resolve: (value: unknown) => void;
  const promise = new Promise((given) => {
    resolve = given;
  });
  return { promise, resolve };
}

test("only an impersonator may publish as someone else, from the moment the tag changes", async () => {
  const s = await furnished(ALL);
  const forge = (c) => c.sendToQueue("q", BODY, { userId: "bob" });
  await s.addUser("ann", ALL, "administrator");
  expect(await s.attempt(forge)).toContain("user_id property set to 'bob' but authenticated user was 'ann'");
  const channel = await s.channel("ann");
  await s.addUser("ann", ALL, "impersonator");
  expect(await outcomeOf(channel, forge)).toBe("ok");
  await s.addUser("ann", ALL, "");
  expect(await outcomeOf(channel, forge)).toContain("PRECONDITION_FAILED");
});

describe("topic permissions", () => {
  const onKey = (operation, key) => refusal(operation, `topic '${key}' in exchange 'x'`);
  async function restricted(rule = { write: "^w\\.", read: "^r\\." }) {
    const s = await furnished(ALL);
    await s.put("topic-permissions/%2F/ann", { exchange: "x", ...rule });
    return s;
  }

  test.for([
    ["a publish", (key) => (c) => c.publish("x", key, BODY), "write"],
    ["a later publish", (key) => (c) => [c.publish("x", "w.0", BODY), c.publish("x", key, BODY)], "write"],
    ["a CC key", (key) => (c) => c.publish("x", "w.0", BODY, { CC: ["w.9", key] }), "write"],
    ["a BCC key", (key) => (c) => c.publish("x", "w.0", BODY, { BCC: key }), "write"],
    [
      "a dead-letter key",
      (key) => (c) => c.assertQueue("", { deadLetterExchange: "x", deadLetterRoutingKey: key }),
      "write",
    ],
    ["a queue's binding", (key) => (c) => c.bindQueue("q", "x", key), "read"],
    ["an exchange's binding", (key) => (c) => c.bindExchange("y", "x", key), "read"],
    ["an unbinding", (key) => (c) => c.unbindQueue("q", "x", key), "read"],
  ])("cover %s", async ([, using, operation]) => {
    const s = await restricted();
    const [good, bad] = operation === "write" ? ["w.1", "r.1"] : ["r.1", "w.1"];
    expect(await s.attempt(using(good))).toBe("ok");
    expect(await s.attempt(using(bad))).toBe(onKey(operation, bad));
  });

  test("cover a dead-letter key for an exchange that is yet to be declared", async () => {
    const s = await restricted();
    await s.delete("exchanges/%2F/x");
    const using = (key) => (c) => c.assertQueue("", { deadLetterExchange: "x", deadLetterRoutingKey: key });
    expect([await s.attempt(using("w.1")), await s.attempt(using("r.1"))]).toEqual(["ok", onKey("write", "r.1")]);
  });

  test("leave other exchanges, and exchanges of other types, alone", async () => {
    const s = await restricted();
    await s.put("topic-permissions/%2F/ann", { exchange: "amq.direct", write: "", read: "" });
    expect(await s.attempt((c) => [c.publish("y", "any", BODY), c.publish("amq.direct", "any", BODY)])).toBe("ok");
  });

  test("add to the permission on the exchange, and do not replace it", async () => {
    const s = await restricted();
    await s.grant("ann", NONE);
    expect(await s.attempt((c) => c.publish("x", "w.1", BODY))).toBe(refusal("write", "exchange 'x'"));
  });

  test("expand {username} and {vhost} to exactly those", async () => {
    const s = await furnished();
    await s.addUser("a.b", ALL);
    await s.put("topic-permissions/%2F/a.b", { exchange: "x", write: "^{vhost}-{username}-é$", read: "" });
    const publish = async (key) => outcomeOf(await s.channel("a.b"), (c) => c.publish("x", key, BODY));
    expect(await publish("/-a.b-é")).toBe("ok");
    expect(await publish("/-axb-é")).toContain("write access to topic '/-axb-é'");
  });
});

describe("revoking", () => {
  test.for([
    ["narrowing the permission", (s) => s.grant("ann", { write: "^y$" }), "exchange 'x'"],
    ["removing the permission", (s) => s.delete("permissions/%2F/ann"), "exchange 'x'"],
    [
      "adding a topic rule",
      (s) => s.put("topic-permissions/%2F/ann", { exchange: "x", write: "^z", read: "" }),
      "topic 'k' in exchange 'x'",
    ],
  ])("by %s stops a publisher on its usual route", async ([, revoke, subject]) => {
    const s = await furnished({ write: "^x$" });
    const channel = await s.channel("ann");
    const publish = () => outcomeOf(channel, (c) => c.publish("x", "k", BODY));
    expect(await publish()).toBe("ok");
    await revoke(s);
    expect(await publish()).toBe(refusal("write", subject));
  });

  test("closes the channel of a running consumer, returns its messages, and spares the others", async () => {
    const s = await furnished(ALL);
    await s.admin.assertQueue("other");
    const connection = await s.connect("ann");
    const [doomed, spared] = [await connection.createChannel(), await connection.createChannel()];
    const [held, later] = [withResolvers(), withResolvers()];
    await doomed.consume("q", held.resolve);
    await spared.consume("other", later.resolve);
    s.admin.sendToQueue("q", BODY);
    await held.promise;

    const closing = closingOf(doomed);
    await s.grant("ann", { read: "^other$" });
    expect(await closing).toContain(refusal("read", "queue 'q'"));
    expect(await s.admin.checkQueue("q")).toMatchObject({ messageCount: 1, consumerCount: 0 });
    s.admin.sendToQueue("other", BODY);
    expect((await later.promise).content).toEqual(BODY);
  });

  test("all permissions ends a reply consumer too", async () => {
    const s = await furnished();
    const channel = await s.channel("ann");
    await channel.consume(REPLY_TO, () => {}, { noAck: true });
    const closing = closingOf(channel);
    await s.delete("permissions/%2F/ann");
    expect(await closing).toContain("access to vhost '/' refused for user 'ann'");
  });

  test("discards the publishes of an open transaction", async () => {
    const s = await furnished(ALL);
    const channel = await (await s.connect("ann")).createChannel();
    await channel.rpc(0x5a000a, {}, 0x5a000b); // tx.select, which amqplib has no method for.
    channel.sendToQueue("q", BODY);
    await channel.checkQueue("q");
    const closing = closingOf(channel);
    await s.grant("ann", NONE);
    expect(await closing).toContain(refusal("write", "exchange 'amq.default'"));
    expect((await s.admin.checkQueue("q")).messageCount).toBe(0);
  });

  test("deleting a user closes its connections, and a new user of that name inherits nothing", async () => {
    const s = await furnished(ALL);
    await s.put("topic-permissions/%2F/ann", { exchange: "x", write: "", read: "" });
    const closing = closingOf(await s.connect("ann"));
    await s.delete("users/ann");
    expect(await closing).toContain("CONNECTION_FORCED - user 'ann' is deleted");
    await s.addUser("ann");
    expect([await s.get("users/ann/permissions"), await s.get("users/ann/topic-permissions")]).toEqual([[], []]);
    await s.admin.checkQueue("q");
  });
});
