import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";
import { onTestFinished } from "vitest";

// From the .proto file itself, as a client in another language would be.
const schema = protobuf.loadSync(fileURLToPath(new URL("../../leveret.proto", import.meta.url)));
const { values: TYPES, valuesById: NAMES } = schema.lookupEnum("FrameType");

const SHARED_PAYLOADS = { EXCHANGE_DELETE: "Delete", QUEUE_DELETE: "Delete", BIND: "Binding", UNBIND: "Binding" };

function payloadOf(name: string): protobuf.Type {
  const own = name.toLowerCase().replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
  return schema.lookup(`leveret.${SHARED_PAYLOADS[name] ?? own}`) ?? schema.lookupType("Request");
}

export const PREAMBLE = Buffer.from("LEVERET\x01");

export function frame(type: number, payload: Uint8Array, length = payload.length): Buffer {
  const head = Buffer.alloc(8);
  head.writeUInt32BE(type);
  head.writeUInt32BE(length, 4);
  return Buffer.concat([head, payload]);
}

export function request(name: string, fields = {}, type = TYPES[name]): Buffer {
  const payload = payloadOf(name).encode({ requestId: 1, channelId: 1, ...fields });
  return frame(type, payload.finish());
}

export const login = (fields = {}) =>
  request("LOGIN", { channelId: 0, username: "guest", password: "guest", ...fields });

export const batchOf = (bodies: string[], routingKey = "q") => ({
  addresses: [{ routingKey }],
  properties: [{ deliveryMode: 2 }],
  addressIndexes: bodies.map(() => 0),
  propertiesIndexes: bodies.map(() => 0),
  bodySizes: bodies.map(({ length }) => length),
  bodies: Buffer.from(bodies.join("")),
});

async function* framesOf(socket) {
  let rest = Buffer.alloc(0);
  for await (const bytes of socket) {
    rest = Buffer.concat([rest, bytes]);
    while (rest.length >= 8 && rest.length >= 8 + rest.readUInt32BE(4)) {
      const [name, end] = [NAMES[rest.readUInt32BE(0)], 8 + rest.readUInt32BE(4)];
      const type = payloadOf(name);
      yield { name, ...type.toObject(type.decode(rest.subarray(8, end)), { longs: Number }) };
      rest = rest.subarray(end);
    }
  }
}

/** A socket that has sent the preamble. `next` gives the next frame, or undefined once the broker has hung up. */
export function dialNative({ port }) {
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  onTestFinished(() => void socket.destroy());
  socket.on("error", () => {}).write(PREAMBLE);
  const frames = framesOf(socket);
  const next = async () => (await frames.next().catch((error) => (error.syscall ? {} : Promise.reject(error)))).value;
  const write = (...bytes) => socket.write(Buffer.concat(bytes));
  const call = (name, fields?) => {
    write(request(name, fields));
    return next();
  };
  return { socket, write, next, call };
}

/** Logged in, with channel 1 open and the queue "q" declared. */
export async function openNative(broker, loginFields?) {
  const raw = dialNative(broker);
  raw.write(login(loginFields), request("CHANNEL_OPEN", { requestId: 0 }));
  await raw.next();
  await raw.call("QUEUE_DECLARE", { name: "q", durable: true });
  return raw;
}
