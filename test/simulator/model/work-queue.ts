import type { Verdict } from "../../../src/broker/channel/deliveries.ts";
import { State } from "../../../src/broker/store.ts";
import { integerOf } from "../../../src/message/field-value.ts";
import type { Message } from "../../../src/message/message.ts";
import { type Letter, originOf } from "../letters.ts";
import { type Handout, QueueModel, type Reader } from "./queue.ts";
import { type Entry, tagOf } from "./shelf.ts";

interface Copy extends Entry {
  readonly letter: Letter;
  readonly origin: string | undefined;
  readonly arrivedMs: number;
  readonly expiresMs: number;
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
  /** A later message went out before it, so it must have been dropped. */
  wasPassedOver?: boolean;
}

function bytesOf(copies: readonly Copy[]): number {
  return copies.reduce((sum, { letter }) => sum + letter.bodyBytes, 0);
}

/** The rules of a classic or quorum queue. */
export class WorkQueueModel extends QueueModel<Copy> {
  isPurging = false;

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
    this.check(!this.#isWaiting(copy), `delivered ${tag} before its time`);
    const isOnlyChance = copy.arrivedMs === this.nowMs && !copy.wasDelivered;
    this.check(!this.#isExpired(copy) || isOnlyChance, `delivered ${tag} after it expired`);
    this.check(redelivered ? copy.wasDelivered || copy.mayLookDelivered : !copy.wasDelivered, `misflagged ${tag}`);
    const count = integerOf(message.header("x-delivery-count")) ?? 0;
    this.check(count === copy.attempts, `counts ${count} returns of ${tag}, not ${copy.attempts}`);
    this.#checkTurn(copy);

    const handout: Handout = { answer: () => this.#answer(copy, handout) };
    copy.wasDelivered = true;
    copy.mayBeDropped = false;
    if (reader.autoAck) copy.fate = "acked";
    else copy.handout = handout;
    return handout;
  }

  onSettle(copy: Copy): void {
    if (copy.handout?.verdict) copy.handout.answer();
    const { deadLetterTo, isAtLeastOnce } = this.spec;
    const isDropped = deadLetterTo === undefined ? this.#isOverLimit : copy.mayBeDropped;
    const reasons = copy.fate ? [copy.fate] : [this.#isExpired(copy) && "expired", isDropped && "maxlen"];
    this.check(!copy.handout && reasons.some(Boolean), `lost ${copy.tag}`);
    this.remove(copy);
    this.world.report.note(reasons.find(Boolean), `${this.name} ${copy.tag}`);
    if (copy.fate === "acked" || deadLetterTo === undefined) return;

    const result = this.world.accountForDeadLetter(deadLetterTo, copy.letter, copy.origin ?? this.name);
    this.check(!isAtLeastOnce || (result.isRouted && !result.isRefused), `gave up the dead letter ${copy.tag}`);
    if (result.deathReason === undefined) return;
    this.check(reasons.includes(result.deathReason), `dead-lettered ${copy.tag} as ${result.deathReason}`);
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
    for (const copy of this.#copies) {
      copy.handout = undefined;
      copy.wasPassedOver = false;
      copy.mayLookDelivered ||= !wasClean;
    }
    this.#noteOverflow();
  }

  checkAtRest(readyCount: number): void {
    const { isAtLeastOnce, overflow, maxLength = Infinity } = this.spec;
    for (const copy of this.#copies) {
      const isDead = copy.fate || (!copy.handout && (this.#isExpired(copy) || copy.wasPassedOver));
      this.check(!isDead || (isAtLeastOnce && copy.fate !== "acked"), `still holds ${copy.tag}`);
    }
    const possible = this.#copies.filter((each) => this.#isInLine(each) && !this.#isWaiting(each));
    const sure = possible.filter((copy) => !this.#isExpired(copy) && !(isAtLeastOnce && copy.mayBeDropped));
    const isRight = readyCount >= sure.length && readyCount <= possible.length;
    this.check(isRight, `counts ${readyCount} ready messages, not ${sure.length}`);
    const isTooLong = readyCount > maxLength || bytesOf(sure) > (this.spec.maxBytes ?? Infinity);
    this.check(overflow !== "drop-head" || !isTooLong, "is over its limit");

    if (![...this.readers].some(({ hasRoom }) => hasRoom)) return;
    const busyGroups = new Set(this.#copies.filter((copy) => !sure.includes(copy)).map(({ group }) => group));
    const stuck = sure.find(({ group }) => group === undefined || !busyGroups.has(group));
    this.check(stuck === undefined, `keeps ${stuck?.tag} from a consumer that has room`);
  }

  /** For a `basic.get` that found nothing. */
  checkEmpty(): void {
    const ready = this.#copies.find((copy) => this.#keepsItsPlace(copy) && this.#isSurelyInLine(copy) && !copy.group);
    this.check(ready === undefined, `hid ${ready?.tag} from a get`);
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
    return this.#isInLine(copy) && !this.#isExpired(copy) && !copy.mayBeDropped;
  }

  #isExpired(copy: Copy): boolean {
    return copy.expiresMs <= this.nowMs;
  }

  #isWaiting(copy: Copy): boolean {
    return Math.max(copy.scheduledMs, copy.retryMs) > this.nowMs;
  }

  #keepsItsPlace(copy: Copy): boolean {
    return copy.scheduledMs === 0 && !copy.hasWaited;
  }

  #copyOf(seq: number, message: Message): Copy {
    const { type, maxPriority = 0, ttlMs = Infinity, isGrouped } = this.spec;
    const letter = this.world.identify(message);
    const origin = originOf(message);
    const scheduledMs = letter.deliverAtMs > this.nowMs ? letter.deliverAtMs : 0;
    const ownTtlMs = origin === undefined ? letter.ttlMs : undefined;
    return {
      seq,
      tag: tagOf(letter.id, origin),
      isDurable: this.keepsDurably(message),
      position: 0,
      letter,
      origin,
      arrivedMs: this.nowMs,
      expiresMs: (scheduledMs || this.nowMs) + Math.min(ttlMs, ownTtlMs ?? Infinity),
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
    this.world.arrivals.push({ shelf: this, tag: copy.tag, isDurable: false, ...this.arrivalOf(message) });
    return copy;
  }

  #checkRoomFor({ letter, tag }: Copy): void {
    if (!this.#isLimited) return;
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
      if (!other.mayBeDropped) this.fail(`delivered ${copy.tag} before ${other.tag}`);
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
    if (deliveryLimit !== undefined || retry) copy.attempts++;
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
