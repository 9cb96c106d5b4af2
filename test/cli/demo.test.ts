import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { runCommand, spawnCommand } from "./command.ts";

test("the demo has live consumers and the three faults that it promises, and stops cleanly", async () => {
  const demo = spawnCommand(["demo", "--port", "0", "--http-port", "0"]);
  const errors = text(demo.stderr);
  const [origin] = `${await once(demo.stdout, "data")}`.match(/http:\S+/);
  const headers = { authorization: `Basic ${btoa("guest:guest")}` };
  const read = async (path: string) => (await fetch(`${origin}/api/${path}`, { headers })).json();
  const eventually = (path: string) => expect.poll(() => read(path), { timeout: 20_000, interval: 200 });
  const some = expect.toSatisfy((count) => count > 0);

  await eventually("queues/%2F/email").toMatchObject({ consumers: 1, message_stats: { ack: some } });
  await eventually("queues/%2F/analytics").toMatchObject({ consumers: 0, messages: some });
  await eventually("queues/%2F/failed-orders").toMatchObject({ holds_dead_letters: true });
  await eventually("unroutable").toContainEqual(expect.objectContaining({ exchange: "orders" }));

  demo.kill("SIGINT");
  expect(await once(demo, "exit")).toEqual([0, null]);
  expect(await errors).toBe("");
}, 60_000);

test("the demo names a flag that is wrong", async () => {
  expect(await runCommand(["demo", "--http-port", "web"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--http-port must be"),
  });
});
