import { describe, expect, test } from "vitest";
import {
  connect,
  dialRaw,
  leveretTest,
  openChannel,
  openRaw,
  ownBroker,
  sharedBroker,
  uniqueName,
} from "../support/broker.ts";
import { body, bytes, FRAME, header, method, PROTOCOL_HEADER, publish, table } from "../support/frames.ts";
import { declareQueue } from "../support/messaging.ts";

const broker = sharedBroker();
const ENDED = /^(connection\.close|dropped)$/;
const amqplain = (LOGIN, PASSWORD) => ({ mechanism: "AMQPLAIN", response: table({ LOGIN, PASSWORD }).subarray(4) });

describe("greeting", () => {
  test("offers AMQP 0-9, both password mechanisms and a locale", async () => {
    const raw = dialRaw(broker);
    raw.write(PROTOCOL_HEADER);
    const start = await raw.expect("connection.start");
    expect(start).toMatchObject({ channel: 0, major: 0, minor: 9, locales: "en_US" });
    expect(start.mechanisms.split(" ")).toEqual(expect.arrayContaining(["PLAIN", "AMQPLAIN"]));
  });

  test("announces the product and the capabilities that clients switch on", async () => {
    expect((await connect(broker)).connection.serverProperties).toMatchObject({
      product: "RabbitMQ",
      version: expect.stringMatching(/^4\.2\.\d+$/),
      capabilities: {
        publisher_confirms: true,
        exchange_exchange_bindings: true,
        "basic.nack": true,
        consumer_cancel_notify: true,
        "connection.blocked": true,
        consumer_priorities: true,
        authentication_failure_close: true,
        per_consumer_qos: true,
        direct_reply_to: true,
      },
    });
  });

  leveretTest("says what the broker really is", async () => {
    const { serverProperties } = (await connect(broker)).connection;
    expect(serverProperties.leveret_version).toMatch(/^\d+\.\d+\.\d+/);
    expect(`${serverProperties.platform} ${serverProperties.information}`).toMatch(/leveret/i);
  });

  test("answers another version's header with its own, and hangs up", async () => {
    const raw = dialRaw(broker);
    raw.write(bytes("AMQP", [0, 0, 9, 2]));
    expect(await raw.rest()).toEqual(PROTOCOL_HEADER);
  });

  test("answers another protocol with an AMQP header, and hangs up", async () => {
    const raw = dialRaw(broker);
    raw.write(bytes("GET / HTTP/1.1\r\n\r\n"));
    expect((await raw.rest()).toString("latin1")).toMatch(/^AMQP.{4}$/s);
  });
});

describe("login", () => {
  test.for([{ mechanism: "PLAIN", response: "\0guest\0guest" }, amqplain("guest", "guest")])(
    "$mechanism leads to the default limits",
    async (startOk) => {
      const limits = { channelMax: 2047, frameMax: 131072, heartbeat: 60 };
      expect(await dialRaw(broker).login(startOk)).toEqual({ name: "connection.tune", channel: 0, ...limits });
    },
  );

  test.for([
    { name: "a wrong password", mechanism: "PLAIN", response: "\0guest\0wrong" },
    { name: "an empty password", mechanism: "PLAIN", response: "\0guest\0" },
    { name: "an unknown user", mechanism: "PLAIN", response: "\0nobody\0guest" },
    { name: "a wrong password", ...amqplain("guest", "wrong") },
  ])("$mechanism answers 403 to $name", async ({ mechanism, response }) => {
    expect(await dialRaw(broker).login({ mechanism, response })).toMatchObject({
      name: "connection.close",
      code: 403,
      text: expect.stringContaining(`ACCESS_REFUSED - Login was refused using authentication mechanism ${mechanism}`),
    });
  });

  test("a refused client that lacks authentication_failure_close is just dropped", async () => {
    expect(await dialRaw(broker).login({ response: "\0guest\0wrong", properties: {} })).toEqual({ name: "dropped" });
  });

  test("a refused client cannot carry on regardless", async () => {
    const raw = dialRaw(broker);
    await raw.login({ response: "\0guest\0wrong" });
    raw.write(
      method("connection.tune-ok", { channelMax: 1, frameMax: 8192 }),
      method("connection.open", { vhost: "/" }),
      method("connection.close-ok"),
    );
    expect(await raw.next()).toEqual({ name: "dropped" });
  });

  test("update-secret succeeds and the connection carries on", async () => {
    const connection = await connect(broker);
    await connection.updateSecret(Buffer.from("guest"), "renewal");
    await openChannel(connection);
  });
});

describe("a faulty handshake ends the connection", () => {
  test.for([
    { name: "an unknown mechanism", startOk: { mechanism: "UNHEARD-OF" } },
    { name: "a PLAIN response without separators", startOk: { response: "guest" } },
    { name: "an AMQPLAIN response that is no table", startOk: { mechanism: "AMQPLAIN", response: "\xffguest" } },
    { name: "a frame-max below the protocol's minimum", tuneOk: { frameMax: 4095 } },
    { name: "a frame-max above the offer", tuneOk: { frameMax: 131073 } },
    { name: "a channel-max above the offer", tuneOk: { channelMax: 2048 } },
  ])("$name", async (handshake) => {
    expect((await dialRaw(broker).handshake(handshake)).name).toMatch(ENDED);
  });

  test.for([
    { name: "tune-ok before login", frames: method("connection.tune-ok", { channelMax: 1, frameMax: 8192 }) },
    { name: "connection.open before login", frames: method("connection.open", { vhost: "/" }) },
    { name: "channel.open before login", frames: method("channel.open") },
    { name: "secure-ok without a challenge", frames: method("connection.secure-ok", { response: "\0guest\0guest" }) },
    { name: "the start of a frame over 8 KiB before login", frames: body(Buffer.alloc(9000), 0).subarray(0, 7) },
  ])("$name", async ({ frames }) => {
    const raw = dialRaw(broker);
    raw.write(PROTOCOL_HEADER);
    await raw.expect("connection.start");
    raw.write(frames);
    expect((await raw.next()).name).toMatch(ENDED);
  });

  test("connection.open before tune-ok", async () => {
    const raw = dialRaw(broker);
    await raw.login();
    expect((await raw.call("connection.open", { vhost: "/" })).name).toMatch(ENDED);
  });

  leveretTest("a stall at any step, while a finished handshake is left alone", async () => {
    const impatient = await ownBroker({ limits: { handshakeMs: 500 } });
    const finished = await openRaw(impatient);
    const stalled = Array.from({ length: 4 }, () => dialRaw(impatient));
    stalled[1].write(bytes("AMQ"));
    stalled[2].write(PROTOCOL_HEADER);
    await stalled[3].login();
    await Promise.all(stalled.map((raw) => raw.rest()));
    await finished.sync();
  });
});

describe("framing", () => {
  test("bodies are cut to the receiver's frame-max", async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    const content = "0123456789".repeat(5000);
    channel.sendToQueue(queue, Buffer.from(content));
    await channel.checkQueue(queue);
    const raw = await openRaw(broker, { tuneOk: { frameMax: 8192 } });
    const message = await raw.call("basic.get", { queue, noAck: true });
    expect(message.body).toBe(content);
    expect(Math.max(...message.bodyFrames)).toBeLessThanOrEqual(8192 - FRAME.overheadBytes);
  });

  test("a frame may exceed frame-max by its own overhead, and no more", async () => {
    const raw = await openRaw(broker, { tuneOk: { frameMax: 8192 } });
    raw.write(publish({}, Buffer.alloc(8192)));
    await raw.sync();
    raw.write(publish({}, Buffer.alloc(8193)));
    expect(await raw.next()).toMatchObject({ name: "connection.close", code: 501 });
  });

  test("frames may arrive split at any byte", async () => {
    const queue = uniqueName();
    const raw = await openRaw(broker);
    const other = await openRaw(broker);
    await raw.call("queue.declare", { queue });
    const frames = bytes(method("basic.publish", { routingKey: queue }), header(5), body("sp"), body("lit"));
    for (const byte of frames) {
      raw.write(bytes([byte]));
      await other.sync(); // Lets the broker read this byte before the next is written.
    }
    expect(await raw.call("basic.get", { queue })).toMatchObject({ body: "split" });
  });

  test("channel-max bounds the channels of a connection", async () => {
    const raw = await openRaw(broker, { tuneOk: { channelMax: 2 } });
    expect(await raw.call("channel.open", {}, 2)).toMatchObject({ name: "channel.open-ok", channel: 2 });
    expect(await raw.call("channel.open", {}, 3)).toMatchObject({ name: "connection.close", code: 530 });
  });
});

describe("closing", () => {
  test.for([200, 0, 541])("a client's close with code %i is confirmed", async (code) => {
    const raw = await openRaw(broker);
    expect(await raw.call("connection.close", { code })).toEqual({ name: "connection.close-ok", channel: 0 });
  });

  test("what was published just before the close is kept", async () => {
    const channel = await openChannel(broker);
    const queue = await declareQueue(channel);
    const raw = await openRaw(broker);
    raw.write(publish({ routingKey: queue }, "last words"), method("connection.close", { code: 200 }));
    await raw.expect("connection.close-ok");
    await expect.poll(() => channel.checkQueue(queue)).toMatchObject({ messageCount: 1 });
  });

  test("after the broker's close, methods are ignored until close-ok", async () => {
    const raw = await openRaw(broker);
    raw.send("basic.qos", {}, 9);
    await raw.expect("connection.close");
    raw.write(method("channel.open", {}, 2), method("connection.close-ok"));
    expect(await raw.next()).toEqual({ name: "dropped" });
  });

  leveretTest("a broker that shuts down closes its connections with 320", async () => {
    const leaving = await ownBroker();
    const raw = await openRaw(leaving);
    const closed = leaving.close();
    const text = expect.stringMatching(/^CONNECTION_FORCED - /);
    expect(await raw.next()).toMatchObject({ name: "connection.close", code: 320, text });
    raw.send("connection.close-ok");
    await Promise.all([closed, raw.rest()]);
  });
});
