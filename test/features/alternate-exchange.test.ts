import { expect, test } from "vitest";
import { uniqueName } from "../support/broker.ts";
import { scenario } from "./scenario.ts";

const alternateTo = (name) => ({ "alternate-exchange": name });

test.each(["direct", "topic"])("takes only what a %s exchange cannot route, as it was published", async (type) => {
  const s = await scenario();
  const alternate = await s.exchange("fanout");
  const exchange = await s.exchange(type, alternateTo(alternate));
  const [matched, rest] = [await s.boundQueue(exchange, "known"), await s.boundQueue(alternate)];
  for (const key of ["known", "other"]) await s.publish(exchange, key, key, { mandatory: true });
  expect(await s.drain(matched)).toEqual(["known"]);
  expect(await s.drainMessages(rest)).toMatchObject([{ fields: { exchange, routingKey: "other" } }]);
  expect(s.returned).toEqual([]);
});

test("a chain is followed to the first match, and a loop ends in a return", async () => {
  const s = await scenario();
  const names = ["first", "second", "third"].map((prefix) => uniqueName(prefix));
  for (const [index, name] of names.entries())
    await s.exchange("direct", alternateTo(names[(index + 1) % 3]), { name });
  const [second, third] = [await s.boundQueue(names[1], "both"), await s.boundQueue(names[2], "both")];
  await s.channel.bindQueue(third, names[2], "last");
  for (const key of ["both", "last", "none"]) await s.publish(names[0], key, key, { mandatory: true });
  expect([await s.drain(second), await s.drain(third), s.returned]).toEqual([["both"], ["last"], ["none"]]);
});

test("may come and go", async () => {
  const s = await scenario();
  const name = uniqueName("exchange");
  const exchange = await s.exchange("direct", alternateTo(name));
  await s.publish(exchange, "key", "before", { mandatory: true });
  const queue = await s.boundQueue(await s.exchange("fanout", {}, { name }));
  await s.publish(exchange, "key", "during", { mandatory: true });
  await s.channel.deleteExchange(name);
  await s.publish(exchange, "key", "after", { mandatory: true });
  expect([await s.drain(queue), s.returned]).toEqual([["during"], ["before", "after"]]);
});

test("each exchange on the way is judged by its own bindings", async () => {
  const s = await scenario();
  const [outerAlternate, innerAlternate] = [await s.exchange("fanout"), await s.exchange("fanout")];
  const outer = await s.exchange("fanout", alternateTo(outerAlternate));
  await s.channel.bindExchange(await s.exchange("direct", alternateTo(innerAlternate)), outer, "");
  const [outerRest, innerRest] = [await s.boundQueue(outerAlternate), await s.boundQueue(innerAlternate)];
  await s.publish(outer, "key", "a");
  expect([await s.drain(outerRest), await s.drain(innerRest)]).toEqual([[], ["a"]]);
});

test("must be a string", async () => {
  const s = await scenario();
  await s.expectRefusal(() => s.exchange("direct", alternateTo(1)), 406, "alternate-exchange");
});

test.each(["other", undefined])("a redeclare may not change it to %j, though it may change the rest", async (next) => {
  const s = await scenario();
  const name = await s.exchange("direct", { ...alternateTo("first"), unknown: 1 });
  await s.exchange("direct", { ...alternateTo("first"), unknown: 2 }, { name });
  const redeclare = () => s.exchange("direct", alternateTo(next), { name });
  await s.expectRefusal(redeclare, 406, `inequivalent arg 'alternate-exchange' for exchange '${name}'`);
});
