// A second, deliberately naive AMQP codec. It shares nothing with the broker's, so one mistake cannot hide in both.

export type Fields = Record<string, unknown>;
export type Method = Fields & { name: string };

export const PROTOCOL_HEADER = Buffer.from("AMQP\x00\x00\x09\x01", "latin1");
export const FRAME = { method: 1, header: 2, body: 3, heartbeat: 8, end: 0xce, overheadBytes: 8 } as const;

const CLOSE = "code:u16 text:str classId:u16 methodId:u16";
const TUNE = "channelMax:u16 frameMax:u32 heartbeat:u16";
const EXCHANGE_BINDING = "ticket:u16 destination:str source:str routingKey:str noWait:bit arguments:table";

const METHODS: Record<string, [classId: number, methodId: number, fields?: string]> = {
  "connection.start": [10, 10, "major:u8 minor:u8 properties:table mechanisms:long locales:long"],
  "connection.start-ok": [10, 11, "properties:table mechanism:str response:long locale:str"],
  "connection.secure": [10, 20, "challenge:long"],
  "connection.secure-ok": [10, 21, "response:long"],
  "connection.tune": [10, 30, TUNE],
  "connection.tune-ok": [10, 31, TUNE],
  "connection.open": [10, 40, "vhost:str reserved:str insist:bit"],
  "connection.open-ok": [10, 41],
  "connection.close": [10, 50, CLOSE],
  "connection.close-ok": [10, 51],
  "connection.blocked": [10, 60, "reason:str"],
  "connection.unblocked": [10, 61],
  "connection.update-secret": [10, 70, "secret:long reason:str"],
  "connection.update-secret-ok": [10, 71],
  "channel.open": [20, 10, "reserved:str"],
  "channel.open-ok": [20, 11],
  "channel.flow": [20, 20, "active:bit"],
  "channel.flow-ok": [20, 21, "active:bit"],
  "channel.close": [20, 40, CLOSE],
  "channel.close-ok": [20, 41],
  "access.request": [30, 10, "realm:str exclusive:bit"],
  "access.request-ok": [30, 11, "ticket:u16"],
  "exchange.declare": [
    40,
    10,
    "ticket:u16 exchange:str type:str passive:bit durable:bit autoDelete:bit internal:bit noWait:bit arguments:table",
  ],
  "exchange.declare-ok": [40, 11],
  "exchange.delete": [40, 20, "ticket:u16 exchange:str ifUnused:bit noWait:bit"],
  "exchange.delete-ok": [40, 21],
  "exchange.bind": [40, 30, EXCHANGE_BINDING],
  "exchange.bind-ok": [40, 31],
  "exchange.unbind": [40, 40, EXCHANGE_BINDING],
  "exchange.unbind-ok": [40, 51],
  "queue.declare": [
    50,
    10,
    "ticket:u16 queue:str passive:bit durable:bit exclusive:bit autoDelete:bit noWait:bit arguments:table",
  ],
  "queue.declare-ok": [50, 11, "queue:str messageCount:u32 consumerCount:u32"],
  "queue.bind": [50, 20, "ticket:u16 queue:str exchange:str routingKey:str noWait:bit arguments:table"],
  "queue.bind-ok": [50, 21],
  "queue.purge": [50, 30, "ticket:u16 queue:str noWait:bit"],
  "queue.purge-ok": [50, 31, "messageCount:u32"],
  "queue.delete": [50, 40, "ticket:u16 queue:str ifUnused:bit ifEmpty:bit noWait:bit"],
  "queue.delete-ok": [50, 41, "messageCount:u32"],
  "queue.unbind": [50, 50, "ticket:u16 queue:str exchange:str routingKey:str arguments:table"],
  "queue.unbind-ok": [50, 51],
  "basic.qos": [60, 10, "prefetchSize:u32 prefetchCount:u16 global:bit"],
  "basic.qos-ok": [60, 11],
  "basic.consume": [
    60,
    20,
    "ticket:u16 queue:str consumerTag:str noLocal:bit noAck:bit exclusive:bit noWait:bit arguments:table",
  ],
  "basic.consume-ok": [60, 21, "consumerTag:str"],
  "basic.cancel": [60, 30, "consumerTag:str noWait:bit"],
  "basic.cancel-ok": [60, 31, "consumerTag:str"],
  "basic.publish": [60, 40, "ticket:u16 exchange:str routingKey:str mandatory:bit immediate:bit"],
  "basic.return": [60, 50, "code:u16 text:str exchange:str routingKey:str"],
  "basic.deliver": [60, 60, "consumerTag:str deliveryTag:u64 redelivered:bit exchange:str routingKey:str"],
  "basic.get": [60, 70, "ticket:u16 queue:str noAck:bit"],
  "basic.get-ok": [60, 71, "deliveryTag:u64 redelivered:bit exchange:str routingKey:str messageCount:u32"],
  "basic.get-empty": [60, 72],
  "basic.ack": [60, 80, "deliveryTag:u64 multiple:bit"],
  "basic.reject": [60, 90, "deliveryTag:u64 requeue:bit"],
  "basic.recover-async": [60, 100, "requeue:bit"],
  "basic.recover": [60, 110, "requeue:bit"],
  "basic.recover-ok": [60, 111],
  "basic.nack": [60, 120, "deliveryTag:u64 multiple:bit requeue:bit"],
  "confirm.select": [85, 10, "noWait:bit"],
  "confirm.select-ok": [85, 11],
  "tx.select": [90, 10],
  "tx.select-ok": [90, 11],
  "tx.commit": [90, 20],
  "tx.commit-ok": [90, 21],
  "tx.rollback": [90, 30],
  "tx.rollback-ok": [90, 31],
};

const INTEGER_BYTES: Record<string, number> = { u8: 1, u16: 2, u32: 4, u64: 8 };

function describeMethod(name: string) {
  const entry = METHODS[name];
  if (!entry) throw new Error(`unknown method ${name}`);
  const [classId, methodId, fields] = entry;
  const layout = (fields?.split(" ") ?? []).map((field) => field.split(":") as [key: string, type: string]);
  return { classId, methodId, layout };
}

/** The class and method ids that a close frame carries when `name` caused it. */
export function idsOf(name: string) {
  const { classId, methodId } = describeMethod(name);
  return { classId, methodId };
}

/** Joins its parts. A string stands for its Latin-1 bytes, so that any byte can be written in one. */
export function bytes(...parts: (Buffer | string | number[])[]): Buffer {
  return Buffer.concat(
    parts.map((part) => (typeof part === "string" ? Buffer.from(part, "latin1") : Buffer.from(part))),
  );
}

export function uint(widthBytes: number, value: number | bigint): Buffer {
  const wide = Buffer.alloc(8);
  wide.writeBigUInt64BE(BigInt(value));
  return wide.subarray(8 - widthBytes);
}

export const shortString = (value: Buffer | string) => bytes([value.length], value);
export const longString = (value: Buffer | string) => bytes(uint(4, value.length), value);

/** A table with its length. A Buffer is taken as already encoded: the whole content, or a value with its type tag. */
export function table(entries: Fields | Buffer): Buffer {
  if (Buffer.isBuffer(entries)) return longString(entries);
  return longString(bytes(...Object.entries(entries).map(([key, value]) => bytes(shortString(key), tagged(value)))));
}

function tagged(value: unknown): Buffer {
  if (Buffer.isBuffer(value)) return value;
  if (typeof value === "string") return bytes("S", longString(value));
  if (typeof value === "boolean") return bytes("t", [Number(value)]);
  if (typeof value === "number") return bytes("I", uint(4, value));
  return bytes("F", table(value as Fields));
}

export function frame(type: number, channel: number, payload: Buffer | string = ""): Buffer {
  return bytes([type], uint(2, channel), longString(payload), [FRAME.end]);
}

/** A method's payload. Fields left out are zero, false or empty. */
export function methodPayload(name: string, fields: Fields = {}): Buffer {
  const { classId, methodId, layout } = describeMethod(name);
  const parts = [uint(2, classId), uint(2, methodId)];
  let bitCount = 0;
  for (const [key, type] of layout) {
    const value = fields[key];
    if (type === "bit") {
      const earlierBits = bitCount > 0 ? (parts.pop()?.[0] ?? 0) : 0;
      parts.push(bytes([earlierBits | (value ? 1 << bitCount : 0)]));
      bitCount++;
      continue;
    }
    bitCount = 0;
    if (type === "str") parts.push(shortString((value ?? "") as string));
    else if (type === "long") parts.push(longString((value ?? "") as string));
    else if (type === "table") parts.push(table((value ?? {}) as Fields));
    else parts.push(uint(INTEGER_BYTES[type] ?? 0, (value ?? 0) as number));
  }
  return bytes(...parts);
}

/** A method frame, on channel 0 for the connection class and on channel 1 for the rest unless told otherwise. */
export function method(name: string, fields: Fields = {}, channel = name.startsWith("connection.") ? 0 : 1): Buffer {
  return frame(FRAME.method, channel, methodPayload(name, fields));
}

const NO_PROPERTIES = uint(2, 0);

/** A content header frame. `properties` holds the flags word and the values, already encoded. */
export function header(bodyBytes: number | bigint, properties = NO_PROPERTIES, channel = 1): Buffer {
  return frame(FRAME.header, channel, bytes(uint(2, 60), uint(2, 0), uint(8, bodyBytes), properties));
}

export const body = (content: Buffer | string, channel = 1) => frame(FRAME.body, channel, content);

/** All the frames of one small message. */
export function publish(
  fields: Fields,
  content: Buffer | string = "",
  properties = NO_PROPERTIES,
  channel = 1,
): Buffer {
  const bodyFrame = content.length > 0 ? body(content, channel) : "";
  return bytes(method("basic.publish", fields, channel), header(content.length, properties, channel), bodyFrame);
}

/** Decodes a method payload. Tables stay encoded. */
export function decodeMethod(payload: Buffer): Method {
  let at = 0;
  const take = (count: number) => {
    if (at + count > payload.length) throw new Error(`truncated method ${payload.toString("hex")}`);
    at += count;
    return payload.subarray(at - count, at);
  };
  const integer = (widthBytes: number) => Number(`0x${take(widthBytes).toString("hex")}`);
  const [classId, methodId] = [integer(2), integer(2)];
  const name = Object.entries(METHODS).find(([, ids]) => ids[0] === classId && ids[1] === methodId)?.[0];
  const decoded: Method = { name: name ?? `${classId}.${methodId}` };
  let bits = 0;
  let bitCount = 0;
  for (const [key, type] of describeMethod(decoded.name).layout) {
    if (type === "bit") {
      if (bitCount === 0) bits = integer(1);
      decoded[key] = (bits & (1 << bitCount++)) !== 0;
      continue;
    }
    bitCount = 0;
    if (type === "str") decoded[key] = take(integer(1)).toString("latin1");
    else if (type === "long") decoded[key] = take(integer(4)).toString("latin1");
    else if (type === "table") decoded[key] = take(integer(4));
    else decoded[key] = integer(INTEGER_BYTES[type] ?? 0);
  }
  return decoded;
}
