import type { ByteString } from "../../message/block.ts";

function avalanche(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

/** A positive 53-bit hash. Stored groups and the spread of hash exchanges depend on it, so it must never change. */
export function stableHash(bytes: ByteString): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let i = 0; i < bytes.length; i++) {
    const byte = bytes.charCodeAt(i);
    low = Math.imul(low ^ byte, 0x01000193);
    high = Math.imul(((high << 5) | (high >>> 27)) ^ byte, 0x27d4eb2f);
  }
  return (avalanche(high) >>> 11) * 2 ** 32 + avalanche(low ^ avalanche(high)) || 1;
}
