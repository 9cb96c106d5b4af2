import { FrameType } from "../protocols/native/wire/frames.ts";
import type { ChannelCore } from "./channel-core.ts";
import { whole } from "./checks.ts";
import type { Handler, Worker, WorkOptions } from "./consume-options.ts";
import { ClosedError } from "./errors.ts";
import { FailurePolicy } from "./failure-policy.ts";
import { Inbox } from "./inbox.ts";
import { ACK } from "./settle-batch.ts";
import { waitAtMost } from "./waiting.ts";

const CONCURRENCY_MAX = 100_000;

export async function startWorker(
  channel: ChannelCore,
  queue: string,
  handler: Handler,
  options: WorkOptions,
): Promise<Worker> {
  const { concurrency = 1, prefetch = concurrency, backoff, onError, ...consumeOptions } = options;
  if (typeof handler !== "function") throw new TypeError("the handler must be a function");
  if ("autoAck" in options) throw new TypeError("work has no autoAck: it acks when the handler resolves");
  whole("concurrency", concurrency, 1, CONCURRENCY_MAX);
  const failures = new FailurePolicy(channel, queue, options);
  const inbox = await new Inbox(channel, queue, { ...consumeOptions, prefetch }).start();

  const handleInTurn = async (): Promise<void> => {
    for await (const delivery of inbox) {
      for (let attempt = 1; ; attempt++) {
        try {
          await handler(delivery);
          if (!delivery.isSettled) channel.settle(delivery, ACK);
          break;
        } catch (error) {
          if (!inbox.readsStream || delivery.isSettled) {
            failures.retryAtBroker(delivery, error);
            break;
          }
          // A stream delivers nothing twice, so the message waits here.
          failures.report(delivery, error);
          if (await waitAtMost(failures.delayMsAfter(attempt), inbox.closed)) return;
        }
      }
    }
  };

  const closed = Promise.allSettled(Array.from({ length: concurrency }, handleInTurn)).then(async () => {
    const reason = await inbox.closed;
    // A closed channel or connection has reported why.
    if (reason && !(reason instanceof ClosedError)) channel.connection.report(reason);
    // Once this is answered, the broker has had the last acks. If it is not, their messages will come again.
    if (channel.connection.trunk.link) await channel.callEvenIfFull(FrameType.SETTLE, {}).catch(() => {});
    return reason;
  });
  const stop = async (): Promise<void> => {
    await inbox.cancel();
    await closed;
  };
  return { closed, stop, [Symbol.asyncDispose]: stop };
}
