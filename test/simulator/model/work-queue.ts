import type { Verdict } from "../../../src/broker/channel/deliveries.ts";
import { State } from "../../../src/broker/store.ts";
import { integerOf } from "../../../src/message/field-value.ts";
import type { Message } from "../../../src/message/message.ts";
import { Trait } from "../../../src/message/properties.ts";
import { type Letter, originOf } from "../letters.ts";
import type { QueueSpec } from "../plan.ts";
import { type Handout, QueueModel, type Reader } from "./queue.ts";
import { type Arrival, type Entry, tagOf, UNROUTED } from "./shelf.ts";

interface Copy extends Entry {
  readonly letter: Letter;
  readonly origin: string | undefined;
  readonly arrivedMs: number;
  readonly ownTtlMs: number;
  /** Its x-death header is the broker's own, so the next death keeps its origin. */
  readonly isDeadLetter: boolean;
  readonly level: number;
  readonly group: string | undefined;
  readonly scheduledMs: number;
  attempts: number;
  retryMs: number;
  /** It has waited for a retry, so it has lost its place in line. */
  hasWaited?: boolean;
  handout?: Handout;
  /** Why it is about to go. */
  fate?: "acked" | "rejected" | "delivery_limit" | "maxlen";
  wasDelivered?: boolean;
  mayLookDelivered?: boolean;
  /** The queue has been over its limit, and a dropped message stays in the log until it is dead-lettered. */
  mayBeDropped?: boolean;
  /** It was too old for a time to live that has since been changed. */
  mayHaveExpired?: boolean;
  /** It may have been on its way to a dead-letter exchange when the queue lost that, and then still goes there. */
  mayBeUnderWay?: boolean;
  /** A later message went out before it, so it must be on its way out. */
  wasPassedOver?: boolean;
}

function bytesOf(copies: readonly Copy[]): number {
  return copies.reduce((sum, { letter }) => sum + letter.bodyBytes, 0);
}

/** The rules of a classic or quorum queue. */
export class WorkQueueModel extends QueueModel<Copy> {
  isPurging = false;
  /** An operator has asked for these messages to be removed, or moved. */
  order: { readonly tags: readonly string[]; readonly to: string | undefined; isBeingCarriedOut: boolean } | undefined;
  /** Messages that came before a limit on bytes count as empty until they have been read. */
  #mayLackSizes = false;
  /** The last settings that had a dead-letter exchange. */
  #deadLettering: QueueSpec | undefined;
  #wasAtLeastOnce = false;

  override change(spec: QueueSpec, isPaused: boolean): void {
    const hadDeadLettering = this.spec.deadLetterTo !== undefined;
    for (const copy of this.#copies) {
      copy.mayHaveExpired ||= !copy.handout && this.#isExpired(copy);
      copy.mayBeUnderWay ||= hadDeadLettering && !copy.handout && !this.#isSurelyInLine(copy);
    }
    if (spec.deadLetterTo !== undefined) this.#deadLettering = spec;
    this.#mayLackSizes ||= spec.maxBytes !== this.spec.maxBytes;
    this.#wasAtLeastOnce ||= spec.isAtLeastOnce;
    super.change(spec, isPaused);
    this.#noteOverflow();
  }

  onAppend(seq: number, message: Message, state: number): void {
    const copy = this.#copyOf(seq, message);
    const isRefused = (state & (State.out | State.delivered)) === State.out;
    if (!isRefused) this.#checkRoomFor(copy);
    this.add(copy, { ...this.arrivalOf(message), isRefused });
    if (isRefused) copy.fate = "maxlen";
    this.#storeProgress(copy);
    this.#noteOverflow();
  }

  onDeliver(reader: Reader, message: Message, redelivered: boolean): Handout {
    const tag = tagOf(this.world.identify(message).id, originOf(message));
    const copy = this.#copies.find((each) => each.tag === tag) ?? this.#passThrough(reader, message);
    this.world.report.note("deliver", `${this.name} ${tag}${redelivered ? " again" : ""}`);
    this.check(this.#isInLine(copy) && !copy.wasPassedOver, `delivered ${tag}, which was gone or out`);
    this.check(!this.#isWaiting(copy) && !this.isPaused, `delivered ${tag} before its time`);
    const isOnlyChance = copy.arrivedMs === this.nowMs && !copy.wasDelivered;
    this.check(!this.#isExpired(copy) || isOnlyChance, `delivered ${tag} after it expired`);
    this.check(redelivered ? copy.wasDelivered || copy.mayLookDelivered : !copy.wasDelivered, `misflagged ${tag}`);
    const count = integerOf(message.header("x-delivery-count")) ?? 0;
    this.check(count === copy.attempts, `counts ${count} returns of ${tag}, not ${copy.attempts}`);
    this.#checkTurn(copy);

    const handout: Handout = { answer: () => this.#answer(copy, handout) };
    copy.wasDelivered = true;
    copy.mayBeDropped = false;
    copy.mayHaveExpired = false;
    copy.mayBeUnderWay = false;
    if (reader.autoAck) copy.fate = "acked";
    else copy.handout = handout;
    return handout;
  }

  onSettle(copy: Copy): void {
    if (this.order?.isBeingCarriedOut) {
      this.#onOrdered(copy);
      return;
    }
    if (copy.handout?.verdict) copy.handout.answer();
    const mustGoOn = this.spec.deadLetterTo !== undefined;
    const mayGoOn = mustGoOn || copy.mayBeUnderWay;
    const isDropped = (!mustGoOn && this.#isOverLimit) || (mayGoOn && copy.mayBeDropped);
    const isExpired = this.#isExpired(copy) || (mayGoOn && copy.mayHaveExpired);
    const reasons = copy.fate ? [copy.fate] : [isExpired && "expired", isDropped && "maxlen"];
    this.check(!copy.handout && reasons.some(Boolean), `lost ${copy.tag}`);
    this.remove(copy);
    this.world.report.note(reasons.find(Boolean), `${this.name} ${copy.tag}`);
    if (copy.fate === "acked" || !mayGoOn) return;
    // Unless it shows up somewhere, it had not yet set out when the queue lost its dead-letter exchange.
    if (!mustGoOn && !this.world.arrivals.some(({ deathReason }) => deathReason)) return;

    const { deadLetterTo, isAtLeastOnce } = this.#deadLettering;
    const target = this.world.queues.get(deadLetterTo);
    const origin = copy.isDeadLetter ? copy.origin : this.name;
    const { isRouted, isRefused, arrival } = target?.account(copy.letter, origin) ?? UNROUTED;
    this.check(!isAtLeastOnce || (isRouted && !isRefused), `gave up the dead letter ${copy.tag}`);
    if (arrival === undefined) return;
    this.check(reasons.includes(arrival.deathReason), `dead-lettered ${copy.tag} as ${arrival.deathReason}`);
    this.#checkStillDurable(copy, target, arrival);
    this.world.report.note("dead-lettered", copy.tag);
  }

  override onPurge(removed: readonly Copy[]): void {
    this.check(this.isPurging || removed.length === 0, "was purged");
    for (const copy of removed) {
      this.check(this.#isInLine(copy), `purged ${copy.tag}, which was out`);
      this.remove(copy);
    }
    const missed = this.#copies.find((copy) => this.#isSurelyInLine(copy));
    this.check(missed === undefined, `kept ${missed?.tag} through a purge`);
  }

  override afterRestart(wasClean: boolean): void {
    this.order = undefined;
    for (const copy of this.#copies) {
      copy.handout = undefined;
      copy.wasPassedOver = false;
      copy.mayLookDelivered ||= !wasClean;
    }
    this.#noteOverflow();
  }

  checkAtRest(readyCount: number): void {
    const { overflow, maxLength = Infinity } = this.spec;
    const isAtLeastOnce = this.#mayHoldDeadLetters;
    for (const copy of this.#copies) {
      const isDead = copy.fate || (!copy.handout && (this.#isExpired(copy) || copy.wasPassedOver));
      this.check(!isDead || (isAtLeastOnce && copy.fate !== "acked"), `still holds ${copy.tag}`);
    }
    const possible = this.#copies.filter((each) => this.#isInLine(each) && !this.#isWaiting(each));
    const sure = possible.filter((copy) => !isAtLeastOnce || this.#isSurelyInLine(copy));
    const isRight = readyCount >= sure.length && readyCount <= possible.length;
    this.check(isRight, `counts ${readyCount} ready messages, not ${sure.length}`);
    const isTooLong = readyCount > maxLength || bytesOf(sure) > (this.spec.maxBytes ?? Infinity);
    this.check(overflow !== "drop-head" || !isTooLong, "is over its limit");

    if (this.isPaused || ![...this.readers].some(({ hasRoom }) => hasRoom)) return;
    const busyGroups = new Set(this.#copies.filter((copy) => !sure.includes(copy)).map(({ group }) => group));
    const stuck = sure.find(({ group }) => group === undefined || !busyGroups.has(group));
    this.check(stuck === undefined, `keeps ${stuck?.tag} from a consumer that has room`);
  }

  /** For a `basic.get` that found nothing. */
  checkEmpty(): void {
    const ready = this.#copies.find((copy) => this.#keepsItsPlace(copy) && this.#isSurelyInLine(copy) && !copy.group);
    this.check(this.isPaused || ready === undefined, `hid ${ready?.tag} from a get`);
  }

  protected mayRefuse(letter: Letter): boolean {
    // By the end of a transaction, deliveries may have made room again.
    if (letter.isInTransaction && this.readers.size > 0) return this.#isLimited && this.spec.overflow !== "drop-head";
    const unheld = this.#copies.filter(({ handout }) => !handout);
    return this.#isFull(unheld, letter);
  }

  get #copies(): Copy[] {
    return [...this.entries.values()];
  }

  /** Those that were held before a change of strategy stay so until their next try. */
  get #mayHoldDeadLetters(): boolean {
    return this.spec.isAtLeastOnce || (this.#wasAtLeastOnce && this.#copies.some((copy) => copy.mayBeUnderWay));
  }

  get #isLimited(): boolean {
    return (this.spec.maxLength ?? this.spec.maxBytes) !== undefined;
  }

  get #isOverLimit(): boolean {
    const { overflow, maxLength = Infinity, maxBytes = Infinity } = this.spec;
    if (overflow !== "drop-head" || !this.#isLimited) return false;
    const copies = this.#copies.filter((copy) => this.#isInLine(copy));
    return copies.length > maxLength || bytesOf(copies) > maxBytes;
  }

  #isFull(copies: readonly Copy[], { bodyBytes }: Letter): boolean {
    const { overflow, maxLength = Infinity, maxBytes = Infinity } = this.spec;
    return overflow !== "drop-head" && (copies.length >= maxLength || bytesOf(copies) + bodyBytes > maxBytes);
  }

  #isInLine(copy: Copy): boolean {
    return !copy.handout && !copy.fate;
  }

  /** It cannot be on its way to the dead-letter exchange. */
  #isSurelyInLine(copy: Copy): boolean {
    return this.#isInLine(copy) && !this.#isExpired(copy) && !copy.mayBeDropped && !copy.mayHaveExpired;
  }

  #isExpired({ scheduledMs, arrivedMs, ownTtlMs }: Copy): boolean {
    return (scheduledMs || arrivedMs) + Math.min(ownTtlMs, this.spec.ttlMs ?? Infinity) <= this.nowMs;
  }

  #isWaiting(copy: Copy): boolean {
    return Math.max(copy.scheduledMs, copy.retryMs) > this.nowMs;
  }

  #keepsItsPlace(copy: Copy): boolean {
    return copy.scheduledMs === 0 && !copy.hasWaited;
  }

  #copyOf(seq: number, message: Message): Copy {
    const { type, maxPriority = 0, isGrouped } = this.spec;
    const letter = this.world.identify(message);
    const origin = originOf(message);
    const scheduledMs = letter.deliverAtMs > this.nowMs ? letter.deliverAtMs : 0;
    return {
      seq,
      tag: tagOf(letter.id, origin),
      isDurable: this.keepsDurably(message),
      position: 0,
      letter,
      origin,
      arrivedMs: this.nowMs,
      ownTtlMs: origin === undefined ? (letter.ttlMs ?? Infinity) : Infinity,
      isDeadLetter: (message.traits & Trait.deadLettered) !== 0,
      level: type === "quorum" ? Number(letter.priority > 4) : Math.min(letter.priority, maxPriority),
      group: isGrouped ? letter.group : undefined,
      scheduledMs,
      attempts: 0,
      retryMs: 0,
    };
  }

  /** A message that goes straight to a consumer that does not acknowledge is never in the log. */
  #passThrough(reader: Reader, message: Message): Copy {
    const copy = this.#copyOf(Infinity, message);
    this.check(reader.autoAck, `delivered ${copy.tag}, which it does not hold`);
    this.world.arrivals.push({
      shelf: this,
      tag: copy.tag,
      isDurable: false,
      isConsumed: true,
      ...this.arrivalOf(message),
    });
    return copy;
  }

  #onOrdered(copy: Copy): void {
    const { tags, to } = this.order;
    this.check(tags.includes(copy.tag) && this.#isInLine(copy), `let an operator take ${copy.tag}`);
    this.remove(copy);
    this.world.report.note(to === undefined ? "removed" : "redriven", `${this.name} ${copy.tag}`);
    if (to === undefined) return;
    const target = this.world.queues.get(to);
    const arrival = target?.claimArrival(copy.tag);
    this.check(arrival && !arrival.isRefused, `lost ${copy.tag} in a redrive`);
    this.#checkStillDurable(copy, target, arrival);
  }

  #checkStillDurable(copy: Copy, target: QueueModel, { isDurable, isConsumed }: Arrival): void {
    this.check(!copy.isDurable || !target.spec.isDurable || isDurable || isConsumed, `made ${copy.tag} transient`);
  }

  #checkRoomFor({ letter, tag }: Copy): void {
    if (!this.#isLimited || (this.#mayLackSizes && this.spec.maxBytes)) return;
    const inLine = this.#copies.filter((copy) => this.#isSurelyInLine(copy));
    this.check(!this.#isFull(inLine, letter), `took ${tag} when it was full`);
  }

  #checkTurn(copy: Copy): void {
    for (const other of this.entries.values()) {
      if (other === copy) continue;
      const isSameGroup = copy.group !== undefined && other.group === copy.group;
      if (isSameGroup && other.handout) this.fail(`delivered ${copy.tag} while ${other.tag} of its group was out`);
      if (!this.#isInLine(other) || this.#isExpired(other)) continue;
      const isEarlier = other.seq < copy.seq && other.scheduledMs === 0;
      const isAhead =
        other.level === copy.level
          ? isEarlier && copy.group === undefined && !copy.hasWaited
          : other.level > copy.level && this.spec.type === "classic";
      if (isSameGroup ? !isEarlier : !isAhead || other.group !== undefined || !this.#keepsItsPlace(other)) continue;
      if (this.#isSurelyInLine(other)) this.fail(`delivered ${copy.tag} before ${other.tag}`);
      other.wasPassedOver = true;
    }
  }

  #answer(copy: Copy, handout: Handout): void {
    if (copy.handout !== handout || this.entries.get(copy.seq) !== copy) return;
    copy.handout = undefined;
    if (handout.verdict === "ack") copy.fate = "acked";
    else if (handout.verdict === "reject") copy.fate = "rejected";
    else this.#requeue(copy, handout.verdict);
    if (copy.fate !== "acked") this.#storeProgress(copy);
  }

  #requeue(copy: Copy, verdict: Verdict): void {
    const { deliveryLimit, retry } = this.spec;
    if (deliveryLimit !== undefined || retry || copy.attempts > 0) copy.attempts++;
    const isDelayed = retry?.type === "all" || retry?.type === verdict;
    copy.retryMs = isDelayed ? this.nowMs + retry.minMs * copy.attempts : 0;
    copy.hasWaited ||= isDelayed;
    if (copy.attempts > deliveryLimit) copy.fate = "delivery_limit";
    else if (isDelayed) this.world.report.note("retry", copy.tag);
    this.#noteOverflow();
  }

  #storeProgress(copy: Copy): void {
    const { attempts, retryMs, fate } = copy;
    const text = fate ? "condemned" : attempts === 0 ? "present" : `returned ${attempts} times, due ${retryMs}`;
    this.store(copy, text, { attempts, retryMs, fate });
  }

  #noteOverflow(): void {
    if (this.spec.deadLetterTo === undefined || !this.#isOverLimit) return;
    for (const copy of this.#copies) copy.mayBeDropped ||= this.#isInLine(copy);
  }
}
