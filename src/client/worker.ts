import { FrameType } from "../protocols/native/wire/frames.ts";
import type { ChannelCore } from "./channel-core.ts";
import { whole } from "./checks.ts";
import type { Handler, Worker, WorkOptions } from "./consume-options.ts";
import { ClosedError } from "./errors.ts";
import { failurePolicy } from "./failure-policy.ts";
import { Inbox } from "./inbox.ts";
import { ACK } from "./settle-batch.ts";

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
  const onFailure = failurePolicy(channel, queue, options);
  const inbox = await new Inbox(channel, queue, { ...consumeOptions, prefetch }).start();

  const handleInTurn = async (): Promise<void> => {
    for await (const delivery of inbox) {
      try {
        await handler(delivery);
        if (!delivery.isSettled) channel.settle(delivery, ACK);
      } catch (error) {
        onFailure(delivery, error);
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
