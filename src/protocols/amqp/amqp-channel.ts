import type { Channel, ChannelSink, Fetched } from "../../broker/channel/channel.ts";
import type { Receiver } from "../../broker/queue/consumer.ts";
import type { Session } from "../../broker/session.ts";
import type { Block, ByteString } from "../../message/block.ts";
import { getUint64 } from "../../message/byte-reader.ts";
import { AmqpError, preconditionFailed } from "../../message/errors.ts";
import { Message } from "../../message/message.ts";
import { scanProperties } from "../../message/properties.ts";
import type { ChannelParent } from "../transport/connection.ts";
import { mustAwaitSync } from "../transport/durability.ts";
import type { Output } from "../transport/output.ts";
import { deliverPrefix, type FrameWriter } from "./frame-writer.ts";
import { ACK, BASIC_ACK, CONTENT_HEADER, FRAME, FrameType, PUBLISH } from "./frames.ts";
import { IncomingMessage } from "./incoming-message.ts";
import { closeFields, decodeMethod } from "./method-codec.ts";
import type { Method } from "./methods.ts";
import { applyTopologyMethod } from "./topology-methods.ts";

const NO_ROUTE = { replyCode: 312, replyText: "NO_ROUTE" } as const;

/** What a channel needs of its connection. */
export interface AmqpParent extends ChannelParent {
  readonly writer: FrameWriter;
  /** What has arrived of the publishes that are incomplete, on all its channels. */
  unfinishedBytes: number;
  clientCan(capability: string): boolean;
}

function notImplemented(detail: string): AmqpError {
  return new AmqpError("NOT_IMPLEMENTED", detail);
}

class AmqpReceiver implements Receiver {
  readonly #parent: AmqpParent;
  readonly #writer: FrameWriter;
  readonly #channelId: number;
  readonly #tag: ByteString;
  readonly #prefix: Block;

  constructor(parent: AmqpParent, channelId: number, tag: ByteString) {
    this.#parent = parent;
    this.#writer = parent.writer;
    this.#channelId = channelId;
    this.#tag = tag;
    this.#prefix = deliverPrefix(tag);
  }

  deliver(deliveryTag: number, redelivered: boolean, message: Message): void {
    this.#writer.deliver(this.#channelId, this.#prefix, deliveryTag, redelivered, message);
  }

  cancelled(): void {
    if (!this.#parent.clientCan("consumer_cancel_notify")) return;
    this.#writer.method(this.#channelId, { method: "basic.cancel", consumerTag: this.#tag, noWait: true });
  }
}

/** Translates between one AMQP channel's frames and the broker's `Channel`. */
export class AmqpChannel implements ChannelSink {
  readonly channelId: number;
  /** A publish whose content is still arriving. */
  incoming: IncomingMessage | undefined;
  /** The broker has closed it, and waits for the client to agree. */
  isClosing = false;
  readonly #parent: AmqpParent;
  readonly #output: Output;
  readonly #channel: Channel;
  #unfinishedBytes = 0;

  constructor(channelId: number, parent: AmqpParent, session: Session) {
    this.channelId = channelId;
    this.#parent = parent;
    this.#output = parent.output;
    this.#channel = session.openChannel(this);
  }

  get isCongested(): boolean {
    return this.#output.isCongested;
  }

  onPublish(block: Block, methodAt: number, headerAt: number, bodyAt: number, bodyBytes: number, nowMs: number): void {
    const addressAt = methodAt + PUBLISH.addressAt;
    const propertiesAt = headerAt + CONTENT_HEADER.propertiesAt;
    const propertiesEnd = bodyAt - FRAME.overheadBytes;
    const traits = scanProperties(block, propertiesAt, propertiesEnd);
    const propertiesBytes = propertiesEnd - propertiesAt;
    const message = new Message(
      block,
      addressAt,
      propertiesAt,
      propertiesBytes,
      bodyAt,
      bodyBytes,
      undefined,
      traits,
      nowMs,
    );
    this.#channel.publish(message, block.view.getUint8(addressAt + message.addressBytes) === PUBLISH.mandatoryBit);
  }

  onFrame(type: number, block: Block, start: number, end: number): void {
    const { incoming } = this;
    const view = block.view;
    if (this.isClosing) {
      if (type === FrameType.method) this.#whileClosing(decodeMethod(block, start, end));
    } else if (incoming !== undefined) {
      const message = incoming.add(type, block, start, end);
      if (message === undefined) this.#countUnfinished(end - start);
      else {
        this.#forgetIncoming();
        this.#channel.publish(message, incoming.mandatory);
      }
    } else if (type !== FrameType.method) throw expectedMethod();
    else if (end - start === ACK.bytes && view.getInt32(start) === BASIC_ACK) {
      this.#channel.answer(
        getUint64(view, start + ACK.tagAt),
        (view.getUint8(start + ACK.multipleAt) & 1) === 1,
        "ack",
      );
    } else this.#onMethod(decodeMethod(block, start, end), block, start);
  }

  fail(error: AmqpError, causeId = 0): void {
    if (this.isClosing) return;
    this.#send({ method: "channel.close", ...closeFields(error, causeId) });
    this.isClosing = true;
    this.#forgetIncoming();
    this.#channel.close();
  }

  confirm(deliveryTag: number, multiple: boolean, accepted: boolean): void {
    if (accepted) this.#send({ method: "basic.ack", deliveryTag, multiple });
    else this.#send({ method: "basic.nack", deliveryTag, multiple, requeue: false });
  }

  returned(message: Message): void {
    this.#send({ method: "basic.return", ...NO_ROUTE, exchange: message.exchange, routingKey: message.routingKey });
    this.#parent.writer.content(this.channelId, message);
  }

  /** An alarm lets a publish that has begun finish, so without this a connection could hold one on every channel. */
  #countUnfinished(bytes: number): void {
    const parent = this.#parent;
    const limit = parent.host.broker.limits.unfinishedBytes;
    this.#unfinishedBytes += bytes;
    parent.unfinishedBytes += bytes;
    if (parent.unfinishedBytes <= limit || parent.unfinishedBytes === this.#unfinishedBytes) return;
    throw preconditionFailed(`unfinished messages on this connection are larger than configured max size ${limit}`);
  }

  #forgetIncoming(): void {
    this.incoming = undefined;
    this.#parent.unfinishedBytes -= this.#unfinishedBytes;
    this.#unfinishedBytes = 0;
  }

  #send(method: Method): void {
    if (!this.isClosing) this.#parent.writer.method(this.channelId, method);
  }

  #onMethod(request: Method, block: Block, start: number): void {
    if (request.method === "basic.publish") {
      if (request.immediate) throw notImplemented("immediate=true");
      this.incoming = new IncomingMessage(this.#parent.host, block, start, request.mandatory);
    } else if (request.method === "basic.reject") {
      this.#channel.answer(request.deliveryTag, false, request.requeue ? "failed" : "reject");
    } else if (request.method === "basic.nack") {
      this.#channel.answer(request.deliveryTag, request.multiple, request.requeue ? "returned" : "reject");
    } else this.#onRequest(request);
  }

  #onRequest(request: Method): void {
    const { store, turn } = this.#parent.host.broker;
    turn.catchUp();
    const topologyReply = applyTopologyMethod(this.#channel.topology, request);
    const reply = topologyReply ?? this.#apply(request);
    if (reply === undefined || ("noWait" in request && request.noWait)) return;
    const changesMessages = request.method === "tx.commit" || request.method === "queue.purge";
    if (!mustAwaitSync(store, topologyReply ? "definitions" : changesMessages ? "messages" : "nothing")) {
      this.#send(reply);
      return;
    }
    const proceed = this.#parent.suspend(this.channelId);
    store.whenSynced(() => {
      this.#send(reply);
      proceed();
    });
  }

  /** Returns the reply, unless there is none or it has been seen to. */
  #apply(request: Method): Method | undefined {
    const channel = this.#channel;
    switch (request.method) {
      case "queue.purge":
        return { method: "queue.purge-ok", messageCount: channel.topology.queue(request.queue).purge() };
      case "basic.qos":
        if (request.prefetchSize !== 0) throw notImplemented(`prefetch_size!=0 (${request.prefetchSize})`);
        channel.setPrefetch(request.prefetchCount, request.global);
        return { method: "basic.qos-ok" };
      case "basic.consume": {
        const { queue, consumerTag: tag, noAck: autoAck, exclusive } = request;
        const receiverFor = (given: ByteString): Receiver => new AmqpReceiver(this.#parent, this.channelId, given);
        const consumerTag = channel.consume(
          { queue, tag, autoAck, exclusive, arguments: request.arguments },
          receiverFor,
        );
        return { method: "basic.consume-ok", consumerTag };
      }
      case "basic.cancel":
        channel.cancel(request.consumerTag);
        return { method: "basic.cancel-ok", consumerTag: request.consumerTag };
      case "basic.cancel-ok": // Some clients answer a cancel from the broker, though it asks for no answer.
        return undefined;
      case "basic.get":
        this.#get(request);
        return undefined;
      case "basic.recover":
      case "basic.recover-async":
        if (!request.requeue) throw notImplemented("requeue=false");
        channel.recover();
        return request.method === "basic.recover" ? { method: "basic.recover-ok" } : undefined;
      case "confirm.select":
        channel.enableConfirms();
        return { method: "confirm.select-ok" };
      case "tx.select":
        channel.enableTransactions();
        return { method: "tx.select-ok" };
      case "tx.commit":
        channel.commit();
        return { method: "tx.commit-ok" };
      case "tx.rollback":
        channel.rollback();
        return { method: "tx.rollback-ok" };
      case "channel.flow":
        if (!request.active) throw notImplemented("active=false");
        return { method: "channel.flow-ok", active: true };
      case "channel.close":
        channel.close();
        this.#parent.forget(this.channelId);
        return { method: "channel.close-ok" };
      case "channel.open":
        throw new AmqpError("CHANNEL_ERROR", "second 'channel.open' seen");
      case "access.request":
        return { method: "access.request-ok", ticket: 1 };
      default:
        throw new AmqpError("COMMAND_INVALID", "unimplemented method");
    }
  }

  #get({ queue, noAck }: Method<"basic.get">): void {
    const loading = this.#channel.get(queue, noAck, (fetched) => this.#sendFetched(fetched));
    if (loading === undefined) return;
    const proceed = this.#parent.suspend(this.channelId);
    loading.then(() => proceed(), proceed);
  }

  #sendFetched(fetched: Fetched | undefined): void {
    if (fetched === undefined) {
      this.#send({ method: "basic.get-empty", clusterId: "" });
      return;
    }
    const { deliveryTag, redelivered, message, remaining: messageCount } = fetched;
    const { exchange, routingKey } = message;
    this.#send({ method: "basic.get-ok", deliveryTag, redelivered, exchange, routingKey, messageCount });
    this.#parent.writer.content(this.channelId, message);
  }

  /** Everything else was sent before the client saw our close, and is dropped. */
  #whileClosing({ method }: Method): void {
    if (method === "channel.close") this.#parent.writer.method(this.channelId, { method: "channel.close-ok" });
    else if (method === "channel.close-ok") this.#parent.forget(this.channelId);
  }
}

export function expectedMethod(): AmqpError {
  return new AmqpError("UNEXPECTED_FRAME", "expected method frame, got non method frame instead");
}
