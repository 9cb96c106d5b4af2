import { expect, test } from "vitest";
import { drain } from "../support/messaging.ts";
import { site } from "./support.ts";

async function policed(options?) {
  const s = await site(options);
  const channel = await s.channel();
  return {
    ...s,
    channel,
    set: (name, definition, more = {}) => s.put(`policies/%2F/${name}`, { pattern: "^q", definition, ...more }),
    async send(count, queue = "q") {
      for (let n = 1; n <= count; n++) channel.sendToQueue(queue, Buffer.from(`${n}`));
      await channel.waitForConfirms();
    },
  };
}

test("a policy acts at once on the messages that a queue has, and stops when it is removed", async () => {
  const s = await policed();
  for (const name of ["q", "dead"]) await s.channel.assertQueue(name);
  await s.send(3);
  await s.set("p", { "max-length": 1, "dead-letter-exchange": "", "dead-letter-routing-key": "dead" });
  await expect.poll(async () => (await s.channel.checkQueue("dead")).messageCount).toBe(2);
  expect(await drain(s.channel, "q")).toEqual(["3"]);
  await s.delete("policies/%2F/p");
  await s.send(3);
  expect(await drain(s.channel, "q")).toEqual(["1", "2", "3"]);
});

test("a policy covers queues declared later, and leaves their declares as they were", async () => {
  const s = await policed({ clock: "manual" });
  await s.set("p", { "message-ttl": 1000 });
  for (const name of ["q", "q", "other"]) await s.channel.assertQueue(name);
  for (const name of ["q", "other"]) await s.send(1, name);
  await s.broker.advance(1001);
  expect([await drain(s.channel, "q"), await drain(s.channel, "other")]).toEqual([[], ["1"]]);
  expect(await s.get("queues/%2F/q")).toMatchObject({
    policy: "p",
    effective_policy_definition: { "message-ttl": 1000 },
  });
});

test("one policy applies: the highest priority that fits, and then the first name", async () => {
  const s = await policed();
  await s.channel.assertQueue("q");
  const chosenAfter = async (name, more) => {
    await s.set(name, { "max-length": 9 }, more);
    return (await s.get("queues/%2F/q")).policy;
  };
  expect(await chosenAfter("m", {})).toBe("m");
  expect(await chosenAfter("z", {})).toBe("m");
  expect(await chosenAfter("a", {})).toBe("a");
  for (const target of ["exchanges", "quorum_queues", "streams"]) {
    expect(await chosenAfter("z", { priority: 1, "apply-to": target })).toBe("a");
  }
  for (const target of ["all", "queues", "classic_queues"]) {
    expect(await chosenAfter("z", { priority: 1, "apply-to": target })).toBe("z");
  }
});

test.for([
  { argument: 1, policy: 2, operator: 3 },
  { argument: 3, policy: 1, operator: 2 },
  { argument: 2, policy: 3, operator: 1 },
])("the lowest limit wins: %o", async ({ argument, policy, operator }) => {
  const s = await policed();
  await s.channel.assertQueue("q", { maxLength: argument });
  await s.set("p", { "max-length": policy });
  await s.put("operator-policies/%2F/o", { pattern: "", definition: { "max-length": operator } });
  await s.send(4);
  expect(await drain(s.channel, "q")).toEqual(["4"]);
});

test("for what is not a limit, a queue's own argument wins", async () => {
  const s = await policed();
  await s.set("p", { overflow: "reject-publish" });
  await s.channel.assertQueue("q", { maxLength: 1, overflow: "drop-head" });
  await s.send(2);
  expect(await drain(s.channel, "q")).toEqual(["2"]);
});

test("a policy gives an exchange an alternate, on a route that is already in use", async () => {
  const s = await policed();
  await s.channel.assertExchange("x", "direct");
  await s.channel.assertQueue("unrouted");
  await s.channel.bindQueue("unrouted", "amq.fanout", "");
  const publish = (body) => s.channel.publish("x", "k", Buffer.from(body)) && s.channel.waitForConfirms();
  await publish("before");
  await s.set("p", { "alternate-exchange": "amq.fanout" }, { pattern: "^x$" });
  await publish("after");
  expect(await drain(s.channel, "unrouted")).toEqual(["after"]);
});

test("changes that take many turns have reached every queue when they are answered", async () => {
  const s = await policed();
  const queues = Array.from({ length: 2000 }, (_, n) => ({ name: `q${n}` }));
  await s.request("POST", "definitions/%2F", { queues });
  const pattern = "^(?!x)q";
  await Promise.all([1, 2, 3].map((priority) => s.set(`p${priority}`, { "max-length": 1 }, { pattern, priority })));
  expect((await s.get("queues/%2F/q1999")).policy).toBe("p3");
  await s.delete("policies/%2F/p3");
  expect((await s.get("queues/%2F/q1999")).policy).toBe("p2");
  expect(new Set((await s.get("queues?columns=policy")).map(({ policy }) => policy))).toEqual(new Set(["p2"]));
});
