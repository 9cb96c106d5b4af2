import type { Channel, ChannelSink } from "../../broker/channel/channel.ts";
import type { Verdict } from "../../broker/channel/deliveries.ts";
import type { Receiver } from "../../broker/queue/consumer.ts";
import { Outcome } from "../../broker/routing/target.ts";
import type { Session } from "../../broker/session.ts";
import { Task } from "../../broker/turn.ts";
import { toText } from "../../message/block.ts";
import { AmqpError, syntaxError } from "../../message/errors.ts";
import type { Message } from "../../message/message.ts";
import type { ChannelParent } from "../transport/connection.ts";
import { mustAwaitSync, type Promised } from "../transport/durability.ts";
import { contentOf, fetchedOf } from "./content.ts";
import { shortBytes, shortText, tableFromWire } from "./fields.ts";
import { IncomingBatch } from "./incoming-batch.ts";
import { OutgoingBatch } from "./outgoing-batch.ts";
import { addFailure, NO_ROUTE, QUEUE_FULL, refusalOf } from "./refusals.ts";
import { applyTopologyRequest, type Result } from "./topology-requests.ts";
import { encodeFrame, type Fields, type Frame, FrameType, type KnownType, pb } from "./wire/frames.ts";
import { toNumber } from "./wire/integers.ts";

const VERDICTS = new Map<number, Verdict>([
  [pb.Settle.Verdict.ACK, "ack"],
  [pb.Settle.Verdict.DISCARD, "reject"],
  [pb.Settle.Verdict.RETURNED, "returned"],
  [pb.Settle.Verdict.FAILED, "failed"],
]);

function verdictOf({ verdict: given, backoff }: pb.Settle): Verdict {
  const verdict = VERDICTS.get(given);
  if (verdict === undefined) throw syntaxError(`unknown verdict ${given}`);
  if (verdict !== "failed" || backoff === null) return verdict;
  const { minMs, maxMs } = backoff as pb.Backoff;
  return { appliesTo: "failed", minMs, maxMs: Math.max(minMs, maxMs), multiplier: 2 };
}

/** Translates between one channel's requests and the broker's `Channel`. A refusal is thrown, and leaves it open. */
export class NativeChannel implements ChannelSink {
  readonly channelId: number;
  readonly #parent: ChannelParent;
  readonly #session: Session;
  readonly #channel: Channel;
  readonly #flushTask = new Task(() => this.flush());
  #batch: OutgoingBatch | undefined;
  /** The request being carried out. */
  #requestId = 0;
  #wasReturned = false;
  #isAbandoned = false;

  constructor(channelId: number, parent: ChannelParent, session: Session) {
    this.channelId = channelId;
    this.#parent = parent;
    this.#session = session;
    this.#channel = session.openChannel(this);
  }

  get isCongested(): boolean {
    return this.#parent.output.isCongested;
  }

  onRequest(frame: Frame, bytes: Uint8Array, requestId: number, nowMs: number): void {
    this.#requestId = requestId;
    if (frame.type !== FrameType.PUBLISH && frame.type !== FrameType.SETTLE) {
      this.#parent.host.broker.turn.catchUp();
      const result = applyTopologyRequest(this.#channel.topology, frame);
      if (result) this.#respond(result, "definitions");
      else this.#apply(frame);
      return;
    }
    try {
      if (frame.type === FrameType.PUBLISH) this.#publish(frame.payload, bytes, nowMs);
      else this.#settle(frame.payload);
    } catch (error) {
      this.#channel.spoilTransaction();
      throw error;
    }
  }

  /** Sends the deliveries gathered so far. Whatever else the channel sends must not overtake them. */
  flush(): void {
    const batch = this.#batch;
    this.#batch = undefined;
    batch?.writeTo(this.#parent.output);
  }

  /** The connection is ending. Its exclusive queues go with it, which the client must not take for their deletion. */
  abandon(): void {
    this.flush();
    this.#isAbandoned = true;
  }

  fail(error: AmqpError): void {
    this.#close();
    this.#send(FrameType.CLOSED, { channelId: this.channelId, error: refusalOf(error) });
  }

  /** A batch is confirmed by its response, so AMQP's confirm mode is never switched on. */
  confirm(): void {}

  returned(message: Message): void {
    this.#wasReturned = true;
    this.#send(FrameType.RETURN, {
      requestId: this.#requestId,
      channelId: this.channelId,
      content: contentOf(message),
    });
  }

  #send<Type extends KnownType>(type: Type, fields: Fields<Type>): void {
    this.flush();
    this.#parent.output.copy(encodeFrame(type, fields));
  }

  /** Later requests need not wait with it, since responses are matched by id. */
  #respond(result: Result, promised: Promised = "nothing", requestId = this.#requestId): void {
    const hasFailures = result.failures !== undefined && result.failures.length > 0;
    if (requestId === 0 && !hasFailures) return;
    const { store } = this.#parent.host.broker;
    result.requestId = requestId;
    result.channelId = this.channelId;
    result.ok = true;
    const send = (): void => this.#send(FrameType.RESPONSE, result);
    if (!mustAwaitSync(store, promised)) {
      send();
      return;
    }
    store.whenSynced(() => {
      send();
      this.#parent.output.flushBeforeInput();
    });
  }

  #apply({ type, payload }: Frame): void {
    const channel = this.#channel;
    switch (type) {
      case FrameType.QUEUE_PURGE:
        this.#respond(
          { messageCount: channel.topology.queue(shortText("the name", payload.name)).purge() },
          "messages",
        );
        return;
      case FrameType.CONSUME:
        this.#respond(this.#consume(payload));
        return;
      case FrameType.GET:
        this.#get(payload);
        return;
      case FrameType.TX_COMMIT:
        channel.commit();
        this.#respond({}, "messages");
        return;
      case FrameType.CHANNEL_CLOSE:
        this.#close();
        this.#respond({}, "messages");
        return;
      case FrameType.QOS:
        channel.setPrefetch(payload.prefetch, payload.shared);
        break;
      case FrameType.CANCEL:
        channel.cancel(shortBytes("the consumer tag", payload.consumerTag));
        break;
      case FrameType.RECOVER:
        channel.recover();
        break;
      case FrameType.TX_SELECT:
        channel.enableTransactions();
        break;
      case FrameType.TX_ROLLBACK:
        channel.rollback();
        break;
      default:
        throw new AmqpError("COMMAND_INVALID", `${FrameType[type]} cannot be sent on an open channel`);
    }
    this.#respond({});
  }

  #publish(request: pb.Publish, bytes: Uint8Array, nowMs: number): void {
    const batch = new IncomingBatch(request, bytes, this.#parent.host.arena, nowMs);
    const { mandatory } = request;
    const failures: pb.PublishFailure.$Properties[] = [];
    let outcomes = 0;
    for (let index = 0; index < batch.count; index++) {
      this.#wasReturned = false;
      try {
        const outcome = this.#channel.publish(batch.next(), mandatory);
        outcomes |= outcome;
        if (outcome & Outcome.refused) addFailure(failures, index, QUEUE_FULL);
        else if (this.#wasReturned) addFailure(failures, index, NO_ROUTE);
      } catch (error) {
        if (!(error instanceof AmqpError)) throw error;
        this.#channel.spoilTransaction();
        addFailure(failures, index, refusalOf(error));
      }
    }
    this.#respond({ failures }, outcomes & Outcome.mustSync ? "messages" : "nothing");
  }

  #settle(request: pb.Settle): void {
    const { firstTags, counts, multiple } = request;
    if (firstTags.length !== counts.length) throw syntaxError("first_tags and counts differ in length");
    const verdict = verdictOf(request);
    firstTags.forEach((first, run) => {
      let tag = toNumber(first);
      for (let left = counts[run] as number; left > 0; left--) this.#channel.answer(tag++, multiple, verdict);
    });
    this.#respond({});
  }

  #consume({ queue, consumerTag, autoAck, exclusive, prefetch, args }: pb.Consume): Result {
    const request = {
      queue: shortText("the queue's name", queue),
      tag: shortBytes("the consumer tag", consumerTag),
      autoAck,
      exclusive,
      prefetch: prefetch ?? undefined,
      arguments: tableFromWire(args),
    };
    const tag = toText(this.#channel.consume(request, (given) => this.#receiverFor(toText(given))));
    const source = this.#session.vhost.queues.get(queue);
    return { consumerTag: tag, streamEnd: source?.settings.type === "stream" ? source.log.nextSeq : undefined };
  }

  #receiverFor(consumerTag: string): Receiver {
    return {
      deliver: (deliveryTag, redelivered, message) => {
        if (this.#batch === undefined) {
          this.#batch = new OutgoingBatch(this.channelId, deliveryTag);
          this.#parent.host.broker.turn.atEnd(this.#flushTask);
        }
        this.#batch.add(consumerTag, redelivered, message);
        if (this.#batch.isFull) this.flush();
      },
      cancelled: () => {
        if (!this.#isAbandoned) this.#send(FrameType.CANCELLED, { channelId: this.channelId, consumerTag });
      },
    };
  }

  #get({ queue, autoAck }: pb.Get): void {
    const requestId = this.#requestId;
    let isAnswered = false;
    const loading = this.#channel.get(shortText("the queue's name", queue), autoAck, (fetched) => {
      isAnswered = true;
      this.flush(); // Even if no response is wanted: the fetch has taken the next delivery tag.
      this.#respond({ fetched: fetched && fetchedOf(fetched) }, "nothing", requestId);
    });
    if (loading === undefined) return;
    const proceed = this.#parent.suspend(this.channelId);
    const closed = (): AmqpError => new AmqpError("CHANNEL_ERROR", `channel ${this.channelId} was closed`);
    loading.then(() => proceed(isAnswered ? undefined : closed()), proceed);
  }

  #close(): void {
    this.#channel.close();
    this.flush();
    this.#parent.forget(this.channelId);
  }
}
