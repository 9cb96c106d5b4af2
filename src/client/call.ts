import type { pb } from "../protocols/native/wire/frames.ts";

/** What the client keeps for a call besides its bytes: a promise, callbacks and entries in lists. */
export const CALL_OVERHEAD_BYTES = 1024;

/** A request on a channel, from when it is encoded until it is answered. */
export interface Call {
  /** 0 if no answer is expected. Such a call means nothing on another connection. */
  readonly requestId: number;
  /** Its frame. */
  readonly pieces: readonly Uint8Array[];
  /** The memory that it holds. */
  readonly bytes: number;
  /** The size of its frame if it is a publish, and otherwise 0. */
  readonly publishBytes: number;
  /** It can be sent again when its answer is lost. */
  readonly isRepeatable: boolean;
  onResponse(response: pb.Response): void;
  fail(error: Error): void;
}
