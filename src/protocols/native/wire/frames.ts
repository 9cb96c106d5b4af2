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

/** `followingBytes` of the payload are left for the caller to send. */
export function endFrame(type: number, writer: protobuf.Writer, followingBytes = 0): Uint8Array {
  const frame = writer.finish(true);
  const head = new DataView(frame.buffer, frame.byteOffset, FRAME_HEAD_BYTES);
  head.setUint32(0, type);
  head.setUint32(4, frame.length - FRAME_HEAD_BYTES + followingBytes);
  return frame;
}

export function encodeFrame<Type extends KnownType>(type: Type, fields: Fields<Type>): Uint8Array {
  return endFrame(type, PAYLOADS[type].encode(fields as never, beginFrame()));
}
