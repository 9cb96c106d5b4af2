import protobuf from "protobufjs/minimal.js";
import { leveret as pb } from "./generated/leveret.js";

export { pb };
export const { FrameType } = pb;

/** The type and the payload's length. */
export const FRAME_HEAD_BYTES = 8;

const PAYLOADS = {
  [FrameType.LOGIN]: pb.Login,
  [FrameType.HEARTBEAT]: pb.Request,
  [FrameType.CONNECTION_CLOSE]: pb.Request,
  [FrameType.CHANNEL_OPEN]: pb.Request,
  [FrameType.CHANNEL_CLOSE]: pb.Request,
  [FrameType.EXCHANGE_DECLARE]: pb.ExchangeDeclare,
  [FrameType.EXCHANGE_DELETE]: pb.Delete,
  [FrameType.QUEUE_DECLARE]: pb.QueueDeclare,
  [FrameType.QUEUE_DELETE]: pb.Delete,
  [FrameType.QUEUE_PURGE]: pb.QueuePurge,
  [FrameType.BIND]: pb.Binding,
  [FrameType.UNBIND]: pb.Binding,
  [FrameType.PUBLISH]: pb.Publish,
  [FrameType.QOS]: pb.Qos,
  [FrameType.CONSUME]: pb.Consume,
  [FrameType.CANCEL]: pb.Cancel,
  [FrameType.GET]: pb.Get,
  [FrameType.SETTLE]: pb.Settle,
  [FrameType.RECOVER]: pb.Request,
  [FrameType.TX_SELECT]: pb.Request,
  [FrameType.TX_COMMIT]: pb.Request,
  [FrameType.TX_ROLLBACK]: pb.Request,
  [FrameType.RESPONSE]: pb.Response,
  [FrameType.DELIVER]: pb.Deliver,
  [FrameType.RETURN]: pb.Return,
  [FrameType.CANCELLED]: pb.Cancelled,
  [FrameType.BLOCKED]: pb.Blocked,
  [FrameType.CLOSED]: pb.Closed,
} as const;

export type KnownType = keyof typeof PAYLOADS;
/** A payload as it is decoded, with a default for whatever was left out. */
export type Payload<Type extends KnownType> = InstanceType<(typeof PAYLOADS)[Type]>;
/** A payload as it is given to be encoded. */
export type Fields<Type extends KnownType> = Parameters<(typeof PAYLOADS)[Type]["encode"]>[0];
export type Frame<Types extends KnownType = KnownType> = {
  [Type in Types]: { readonly type: Type; readonly payload: Payload<Type> };
}[Types];

/** Undefined for a type that this version does not know. Throws if the payload is malformed. */
export function decodeFrame(type: number, bytes: Uint8Array): Frame | undefined {
  return type in PAYLOADS ? ({ type, payload: PAYLOADS[type as KnownType].decode(bytes) } as Frame) : undefined;
}

/** A writer with room for a frame's head. A payload can be encoded into it in several parts, which Protobuf merges. */
export function beginFrame(): protobuf.Writer {
  return protobuf.Writer.create().fixed32(0).fixed32(0);
}

// Making a DataView for each frame would cost more than encoding a small one.
function setUint32(bytes: Uint8Array, at: number, value: number): void {
  for (let i = 0; i < 4; i++) bytes[at + i] = value >>> (24 - 8 * i);
}

/** `followingBytes` of the payload are left for the caller to send. */
export function endFrame(type: number, writer: protobuf.Writer, followingBytes = 0): Uint8Array {
  const frame = writer.finish(true);
  setUint32(frame, 0, type);
  setUint32(frame, 4, frame.length - FRAME_HEAD_BYTES + followingBytes);
  return frame;
}

/** `ids` may be given apart from the other fields, which saves merging the two. */
export function encodeFrame<Type extends KnownType>(
  type: Type,
  fields: Fields<Type>,
  ids?: pb.Request.$Properties,
): Uint8Array {
  const writer = ids ? pb.Request.encode(ids, beginFrame()) : beginFrame();
  return endFrame(type, PAYLOADS[type].encode(fields as never, writer));
}
