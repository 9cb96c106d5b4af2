import { randomUUID } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { deleteNamed, openRaw, type TestBroker } from "./broker.ts";
import { type Fields, idsOf, method, publish } from "./frames.ts";

/** A transient queue and a transient direct exchange that exist when each case starts, and a name that never does. */
export const QUEUE = `queue-${randomUUID()}`;
export const EXCHANGE = `exchange-${randomUUID()}`;
export const MISSING = `missing-${randomUUID()}`;

export const NO_QUEUE = `NOT_FOUND - no queue '${MISSING}' in vhost '/'`;
export const NO_EXCHANGE = `NOT_FOUND - no exchange '${MISSING}' in vhost '/'`;
export const DEFAULT_EXCHANGE_REFUSED = "ACCESS_REFUSED - operation not permitted on the default exchange";

/** A method and its fields. `basic.publish` is sent with a small message, and may have encoded `properties`. */
type Step = [name: string, fields?: Fields];

export interface Refusal {
  name: string;
  /** Steps that must succeed first. */
  after?: Step[];
  send: Step;
  code: number;
  /** How the reply text starts. */
  text: string;
}

const encode = ([name, fields = {}]: Step) =>
  name === "basic.publish" ? publish(fields, "body", fields.properties as Buffer) : method(name, fields);

/** One test for each refusal. Codes below 500 must close only the channel, and the others the connection. */
export function testRefusals(broker: TestBroker, refusals: Refusal[]): void {
  for (const { name, after = [], send, code, text } of refusals) {
    test(`${send[0]} answers ${code} to ${name}`, async () => {
      onTestFinished(async () => {
        for (const declared of [QUEUE, EXCHANGE]) await deleteNamed(broker.url, declared);
      });
      const raw = await openRaw(broker);
      await raw.call("queue.declare", { queue: QUEUE });
      await raw.call("exchange.declare", { exchange: EXCHANGE, type: "direct" });
      raw.write(...after.map(encode));
      await raw.sync();

      raw.write(encode(send));
      const closure = await raw.closure();
      const scope = code < 500 ? { name: "channel.close", channel: 1 } : { name: "connection.close", channel: 0 };
      expect({ ...closure, text: String(closure.text).slice(0, text.length) }).toEqual({
        ...scope,
        ...idsOf(send[0]),
        code,
        text,
      });

      raw.send(`${scope.name}-ok`);
      if (code < 500) expect(await raw.call("channel.open")).toMatchObject({ name: "channel.open-ok" });
      else await raw.rest();
    });
  }
}
