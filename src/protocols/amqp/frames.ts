export const PROTOCOL_HEADER = Buffer.from("AMQP\x00\x00\x09\x01", "latin1");

export const FrameType = { method: 1, header: 2, body: 3, heartbeat: 8 } as const;

export const FRAME = { channelAt: 1, sizeAt: 3, payloadAt: 7, overheadBytes: 8, endMarker: 0xce } as const;

export const FRAME_MAX_BYTES = 131_072;
/** The least that a client may choose, and the most that it may send before it has logged in. */
export const FRAME_MIN_BYTES = 8192;

/** Offsets in the payload of a content header frame. */
export const CONTENT_HEADER = { bodySizeAt: 4, propertiesAt: 12 } as const;

/** A content header begins with the class, which is always basic, and a weight of zero. */
export const BASIC_CONTENT = 60 << 16;

/** The methods that have hand-written paths. Each number is a class id and a method id. */
export const BASIC_PUBLISH = (60 << 16) | 40;
export const BASIC_DELIVER = (60 << 16) | 60;
export const BASIC_GET = (60 << 16) | 70;
export const BASIC_ACK = (60 << 16) | 80;

export const PUBLISH = { addressAt: 6, mandatoryBit: 1, immediateBit: 2 } as const;
export const ACK = { tagAt: 4, multipleAt: 12, bytes: 13 } as const;

export function setFrameHead(view: DataView, at: number, type: number, channelId: number, payloadBytes: number): void {
  view.setUint8(at, type);
  view.setUint16(at + FRAME.channelAt, channelId);
  view.setUint32(at + FRAME.sizeAt, payloadBytes);
}
