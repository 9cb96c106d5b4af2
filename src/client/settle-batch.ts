import { encodeFrame, FrameType, pb } from "../protocols/native/wire/frames.ts";
import type { Call } from "./call.ts";

const FULL_RUNS = 4096;

/** What is said of a message. Settlements that are the same object share a request. */
export type Settlement = Readonly<Pick<pb.Settle.$Properties, "verdict" | "multiple" | "backoff">>;

const { Verdict } = pb.Settle;

export const ACK: Settlement = { verdict: Verdict.ACK };
export const DISCARD: Settlement = { verdict: Verdict.DISCARD };
export const RETURNED: Settlement = { verdict: Verdict.RETURNED };
export const FAILED: Settlement = { verdict: Verdict.FAILED };

/** Delivery tags that are settled alike, as runs. */
export class SettleBatch {
  readonly #settlement: Settlement;
  readonly #firstTags: number[] = [];
  readonly #counts: number[] = [];
  #nextTag = 0;

  constructor(settlement: Settlement) {
    this.#settlement = settlement;
  }

  takes(settlement: Settlement): boolean {
    return settlement === this.#settlement && this.#counts.length < FULL_RUNS;
  }

  add(tag: number): void {
    if (tag === this.#nextTag) (this.#counts[this.#counts.length - 1] as number)++;
    else {
      this.#firstTags.push(tag);
      this.#counts.push(1);
    }
    this.#nextTag = tag + 1;
  }

  seal(channelId: number): Call {
    const { verdict, multiple, backoff } = this.#settlement;
    const fields = { channelId, verdict, multiple, backoff, firstTags: this.#firstTags, counts: this.#counts };
    const pieces = [encodeFrame(FrameType.SETTLE, fields)];
    return { requestId: 0, pieces, bytes: 0, publishBytes: 0, isRepeatable: false, onResponse() {}, fail() {} };
  }
}
