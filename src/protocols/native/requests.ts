import { AmqpError } from "../../message/errors.ts";
import { bytesBesideBodies } from "./wire/bodies-field.ts";
import { decodeFrame, type Frame, FrameType, pb } from "./wire/frames.ts";
import { FIELDS_MAX_BYTES } from "./wire/limits.ts";

export interface Request {
  readonly requestId: number;
  readonly channelId: number;
  readonly bytes: Uint8Array;
  /** Undefined if its type is not that of a request. */
  readonly frame: Frame | undefined;
}

/** Decoding makes an object of every few bytes, so only bodies, which are not decoded, may be long. */
function assertSmallEnough(type: number, bytes: Uint8Array): void {
  if (bytes.length <= FIELDS_MAX_BYTES) return;
  if (type === FrameType.PUBLISH && bytesBesideBodies(bytes, FIELDS_MAX_BYTES) <= FIELDS_MAX_BYTES) return;
  throw new Error(`it holds more than ${FIELDS_MAX_BYTES} bytes besides message bodies`);
}

export function decodeRequest(type: number, bytes: Uint8Array): Request {
  try {
    assertSmallEnough(type, bytes);
    const frame = type < FrameType.RESPONSE ? decodeFrame(type, bytes) : undefined;
    const { requestId, channelId } = (frame?.payload as pb.Request | undefined) ?? pb.Request.decode(bytes);
    return { requestId, channelId, bytes, frame };
  } catch (error) {
    throw new AmqpError("FRAME_ERROR", `cannot read a frame of type ${type}: ${(error as Error).message}`);
  }
}
