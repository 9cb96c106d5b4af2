import type { pb } from "../protocols/native/wire/frames.ts";
import type { Call } from "./call.ts";
import type { PublishOptions } from "./message.ts";
import { FIRST_ROOM_BYTES, PublishBatch } from "./publish-batch.ts";
import { SettleBatch, type Settlement } from "./settle-batch.ts";
import type { Trunk } from "./trunk.ts";
import { type Deferred, defer } from "./waiting.ts";

/** One channel's requests, in order: those being batched, those that wait to be sent, and those not yet answered. */
export class Lane {
  readonly #trunk: Trunk;
  readonly #channelId: number;
  #publishes: PublishBatch | undefined;
  #settles: SettleBatch[] = [];
  #room: Uint8Array | undefined;
  #waiting = new Set<Call>();
  readonly #sent = new Map<number, Call>();
  #idle: Deferred<void> | undefined;

  constructor(trunk: Trunk, channelId: number) {
    this.#trunk = trunk;
    this.#channelId = channelId;
  }

  publish(exchange: string, routingKey: string, body: Uint8Array, options: PublishOptions): Promise<void> {
    const mandatory = options.mandatory ?? true;
    if (this.#publishes?.mandatory !== mandatory || !this.#publishes.hasRoomFor(body.length))
      this.#startBatch(mandatory);
    const batch = this.#publishes as PublishBatch;
    const confirmed = batch.add(exchange, routingKey, body, options);
    if (batch.isFull) this.#sendPublishes();
    return confirmed;
  }

  /** It may go out after publishes that follow it in this tick, but never before those that precede it. */
  settle(tag: number, settlement: Settlement): void {
    let batch = this.#settles.at(-1);
    if (!batch?.takes(settlement)) {
      batch = new SettleBatch(settlement);
      this.#settles.push(batch);
      this.#trunk.flushSoon(this);
    }
    batch.add(tag);
  }

  call(call: Call): void {
    this.seal();
    this.#enqueue(call);
    this.#trunk.flushSoon(this);
  }

  seal(): void {
    this.#sealPublishes();
    if (this.#settles.length === 0) return;
    for (const batch of this.#settles) this.#enqueue(batch.seal(this.#channelId));
    this.#settles = [];
  }

  /** Sends as much as the trunk takes, and returns whether that was all. */
  pump(): boolean {
    for (const call of this.#waiting) {
      if (!this.#trunk.offer(call)) return false;
      this.#waiting.delete(call);
      if (call.requestId !== 0) this.#sent.set(call.requestId, call);
    }
    this.#checkIdle();
    return true;
  }

  onResponse(response: pb.Response): void {
    const call = this.#sent.get(response.requestId);
    if (call === undefined) return;
    this.#withdraw(call);
    this.#trunk.budget.release(call.bytes);
    call.onResponse(response);
    this.#checkIdle();
  }

  /** Resolves once every call so far is answered. */
  whenIdle(): Promise<void> {
    this.seal();
    this.#idle ??= defer();
    const { promise } = this.#idle;
    this.#checkIdle();
    return promise;
  }

  /** Their delivery tags have lost their meaning. */
  dropSettles(): void {
    this.#settles = [];
    for (const call of this.#waiting) if (call.requestId === 0) this.#waiting.delete(call);
  }

  /** No answer will come for what was sent. Calls that are kept go back in line, and the rest fail. */
  recall(error: Error, keeps: (call: Call, wasSent: boolean) => boolean): void {
    this.dropSettles();
    this.seal();
    const sent = new Set(this.#sent.values());
    const calls = [...sent, ...this.#waiting];
    for (const call of sent) this.#withdraw(call);
    this.#waiting = new Set(calls.filter((call) => keeps(call, sent.has(call))));
    for (const call of calls.filter((call) => !this.#waiting.has(call))) {
      this.#trunk.budget.release(call.bytes);
      call.fail(error);
    }
    this.#trunk.flushSoon(this);
    this.#checkIdle();
  }

  #startBatch(mandatory: boolean): void {
    if (this.#publishes) this.#sendPublishes();
    this.#room ??= new Uint8Array(FIRST_ROOM_BYTES);
    this.#publishes = new PublishBatch(mandatory, this.#room, this.#trunk.rooms);
    this.#trunk.flushSoon(this);
  }

  #sendPublishes(): void {
    this.#sealPublishes();
    this.#trunk.sendNow(this);
  }

  #sealPublishes(): void {
    const call = this.#publishes?.seal(this.#trunk.nextRequestId(), this.#channelId);
    this.#publishes = undefined;
    if (call) this.#enqueue(call);
  }

  #enqueue(call: Call): void {
    this.#trunk.budget.take(call.bytes);
    this.#waiting.add(call);
  }

  #withdraw(call: Call): void {
    this.#sent.delete(call.requestId);
    this.#trunk.onLanded(call);
  }

  #checkIdle(): void {
    if (this.#idle === undefined || this.#waiting.size + this.#sent.size > 0) return;
    this.#idle.resolve();
    this.#idle = undefined;
  }
}
