import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { drain, embedded, open, relayTo } from "../client/support.ts";
import { REBOUND_HOST, sharedChromium } from "./chromium.ts";

const browser = sharedChromium();

const AMQP_CLIENT = "node_modules/@cloudamqp/amqp-client/dist/amqp-websocket-client.mjs";
const FILES = { "/client.js": "dist/client/browser.js", "/amqp.js": AMQP_CLIENT };
const PAGE = `<script type="module">
  import * as leveret from "/client.js";
  import * as amqp from "/amqp.js";
  Object.assign(window, { leveret, amqp });
</script>`;

/** A page of some application, which has imported the built client with no bundler, and a broker for it. */
async function application({ isAllowed = true } = {}) {
  const server = createServer(({ url }, response) => {
    response.setHeader("content-type", url in FILES ? "text/javascript" : "text/html");
    response.end(url in FILES ? readFileSync(FILES[url]) : PAGE);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const broker = await embedded({ httpPort: 0, allowedOrigins: isAllowed ? [origin] : [] });
  const page = await browser.newPage();
  await page.goto(origin);
  return { broker, page };
}

test("a page publishes, consumes and calls a server in Node", async () => {
  const { broker, page } = await application();
  const { channel: server } = await open(broker.url);
  await server.queueDeclare("upper");
  await server.work("upper", (request) => server.reply(request, request.text().toUpperCase()));
  const result = await page.evaluate(async (url) => {
    const connection = await leveret.connect(url);
    const channel = await connection.createChannel();
    const { name } = await channel.queueDeclare();
    const bodies = [...Array.from({ length: 2000 }, (_, index) => `é${index}`), "x".repeat(3_000_000)];
    const headers = { big: 2n ** 62n, negative: -(2 ** 40) };
    await Promise.all(bodies.map((body) => channel.basicPublish("", name, body, { headers })));
    let intact = 0;
    for await (const message of await channel.basicConsume(name)) {
      channel.basicAck(message);
      const { big, negative } = message.headers;
      if (message.text() !== bodies[intact] || big !== headers.big || negative !== headers.negative) break;
      if (++intact === bodies.length) break;
    }
    const reply = (await channel.request("", "upper", "hare")).text();
    const refusal = await channel.basicPublish("", "nowhere", "").catch((error) => error.name);
    await connection.close();
    return { intact, reply, refusal };
  }, broker.wsUrl);
  expect(result).toEqual({ intact: 2001, reply: "HARE", refusal: "UnroutableError" });
});

test("a page reconnects, and its consumer goes on", async () => {
  const { broker, page } = await application();
  const relay = await relayTo({ port: broker.httpPort });
  await page.exposeFunction("cut", relay.cut);
  const text = await page.evaluate(
    async (url) => {
      const connection = await leveret.connect(url);
      const channel = await connection.createChannel();
      const { name } = await channel.queueDeclare();
      const messages = await channel.basicConsume(name);
      await Promise.all([new Promise((resolve) => connection.on("disconnect", resolve)), cut()]);
      await channel.basicPublish("", name, "after");
      for await (const message of messages) return message.text();
    },
    relay.url.replace("leveret", "ws"),
  );
  expect(text).toBe("after");
});

test("a page from an origin that is not allowed cannot connect", async () => {
  const { broker, page } = await application({ isAllowed: false });
  const connecting = page.evaluate((url) => leveret.connect(url), broker.wsUrl);
  await expect(connecting).rejects.toThrow("allowed origins");
});

test("a page under a foreign name cannot try passwords, even with a forwarding header", async () => {
  const broker = await embedded({ httpPort: 0 });
  const page = await browser.newPage();
  await page.goto(`http://${REBOUND_HOST}:${broker.httpPort}/health`);
  const status = await page.evaluate(async () => {
    const headers = {
      "x-forwarded-for": "192.0.2.1",
      "x-requested-with": "a page",
      connection: "close",
      authorization: `Basic ${btoa("ops:guess")}`,
    };
    return (await fetch("/api/whoami", { headers })).status;
  });
  expect(status).toBe(403);
});

test("a page can speak AMQP with @cloudamqp/amqp-client", async () => {
  const { broker, page } = await application();
  const length = await page.evaluate(async (port) => {
    const client = await new amqp.AMQPWebSocketClient(
      `ws://127.0.0.1:${port}/ws/amqp`,
      "/",
      "guest",
      "guest",
    ).connect();
    const channel = await client.channel();
    await channel.queueDeclare("q");
    await channel.confirmSelect();
    for (const body of ["x".repeat(500_000), "for Node"]) await channel.basicPublish("", "q", body);
    const { body } = await channel.basicGet("q", { noAck: true });
    await client.close();
    return body.length;
  }, broker.httpPort);
  expect([length, await drain((await open(broker.url)).channel)]).toEqual([500_000, ["for Node"]]);
});
