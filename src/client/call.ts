import type { pb } from "../protocols/native/wire/frames.ts";

/** What the client keeps for a call or a message besides its bytes: a promise, callbacks and entries in lists. */
export const CALL_OVERHEAD_BYTES = 256;

/** A request on a channel, from when it is encoded until it is answered. */
export interface Call {
  /** 0 if no answer is expected. Such a call means nothing on another connection. */
  readonly requestId: number;
  readonly frame: Uint8Array;
  /** The memory that it holds. */
  readonly bytes: number;
  readonly isPublish: boolean;
  /** It can be sent again when its answer is lost. */
  readonly isRepeatable: boolean;
  onResponse(response: pb.Response): void;
  fail(error: Error): void;
}
