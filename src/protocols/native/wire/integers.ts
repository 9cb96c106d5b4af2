import protobuf from "protobufjs/minimal.js";
import type { leveret as pb } from "./generated/leveret.js";

/** A 64-bit field, as protobufjs has it. */
export type Int64 = pb.Field["integer"];

/** For counts and delivery tags, which never reach 2^53. */
export function toNumber(value: Int64): number {
  return protobuf.util.LongBits.from(value).toNumber(true);
}

/** Exact up to 2^53, and much cheaper than going through a bigint. */
export function toSignedNumber(value: Int64): number {
  return protobuf.util.LongBits.from(value).toNumber(false);
}

export function toUnsigned(value: Int64): bigint {
  const { lo, hi } = protobuf.util.LongBits.from(value);
  return (BigInt(hi) << 32n) | BigInt(lo);
}

export function toSigned(value: Int64): bigint {
  return BigInt.asIntN(64, toUnsigned(value));
}

export function fromBigInt(value: bigint): Int64 {
  return { low: Number(BigInt.asIntN(32, value)), high: Number(BigInt.asIntN(32, value >> 32n)) } as Int64;
}
