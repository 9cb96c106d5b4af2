import protobuf from "protobufjs/minimal.js";

/** How the `bodies` of a batch begin: field 15, with a length. */
export const BODIES_TAG = (15 << 3) | 2;

/** The size of a batch's payload without its bodies, found without decoding it. */
export function bytesBesideBodies(payload: Uint8Array, giveUpBytes: number): number {
  const reader = protobuf.Reader.create(payload);
  let bodyBytes = 0;
  while (reader.pos < reader.len && reader.pos - bodyBytes <= giveUpBytes) {
    const tag = reader.uint32();
    if (tag === BODIES_TAG) bodyBytes = reader.bytes().length;
    else reader.skipType(tag & 7);
  }
  return reader.pos - bodyBytes;
}
