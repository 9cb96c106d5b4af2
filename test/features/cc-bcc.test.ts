import { expect, test } from "vitest";
import { headersOf, scenario } from "./scenario.ts";

test.each(["default", "direct", "topic"])("CC and BCC add keys on a %s exchange, and BCC is hidden", async (type) => {
  const s = await scenario();
  const exchange = type === "default" ? "" : await s.exchange(type);
  const [to, cc, bcc, other] = [await s.queue(), await s.queue(), await s.queue(), await s.queue()];
  if (exchange) for (const queue of [to, cc, bcc, other]) await s.channel.bindQueue(queue, exchange, queue);
  await s.publish(exchange, to, "a", { CC: [cc], BCC: [bcc], headers: { kept: 1 } });
  for (const queue of [to, cc, bcc]) {
    const messages = await s.drainMessages(queue);
    expect(messages).toMatchObject([{ fields: { routingKey: to } }]);
    expect(headersOf(messages[0])).toEqual({ kept: 1, CC: [cc] });
  }
  expect(await s.drain(other)).toEqual([]);
});

test("a queue that several keys reach gets one copy", async () => {
  const s = await scenario();
  const queue = await s.queue();
  await s.send(queue, "a", { CC: [queue, queue], BCC: [queue] });
  expect(await s.drain(queue)).toEqual(["a"]);
});

test("the extra keys belong to one message, not to the next with the same routing key", async () => {
  const s = await scenario();
  const [to, cc] = [await s.queue(), await s.queue()];
  await Promise.all([s.send(to, "before"), s.send(to, "copied", { CC: cc }), s.send(to, "after")]);
  expect(await s.drain(cc)).toEqual(["copied"]);
});

test("a mandatory message is returned only if no key matches", async () => {
  const s = await scenario();
  const exchange = await s.exchange("direct");
  await s.boundQueue(exchange, "known");
  for (const key of ["known", "unknown"]) await s.publish(exchange, "nowhere", key, { BCC: key, mandatory: true });
  expect(s.returned).toEqual(["unknown"]);
});

test("items that are not strings are skipped", async () => {
  const s = await scenario();
  const [to, cc] = [await s.queue(), await s.queue()];
  await s.send(to, "a", { headers: { CC: [1, { not: "a key" }, cc] } });
  expect(await s.drain(cc)).toEqual(["a"]);
});

test.each(["CC", "BCC"])("a %s that is not an array is a 406", async (name) => {
  const s = await scenario();
  const queue = await s.queue();
  await s.expectRefusal(() => s.send(queue, "a", { headers: { [name]: "key" } }), 406, name);
});
