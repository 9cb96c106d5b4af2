import type { ByteWriter } from "../../src/message/byte-writer.ts";
import { FRAME } from "../../src/protocols/amqp/frames.ts";

export function writeFrame(writer: ByteWriter, type: number, channelId: number, writePayload: () => void): void {
  writer.uint8(type);
  writer.uint16(channelId);
  const sizeAt = writer.beginSized();
  writePayload();
  writer.endSized(sizeAt);
  writer.uint8(FRAME.endMarker);
}
