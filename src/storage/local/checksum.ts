import { crc32 } from "node:zlib";

/** Goes on from `seed`. zlib takes an empty buffer without memory for a request to start over, and would drop it. */
export function checksumAfter(seed: number, bytes: Uint8Array): number {
  return bytes.length === 0 ? seed : crc32(bytes, seed);
}
