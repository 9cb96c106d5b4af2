import { randomBytes, randomInt, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Channel, type Connection, connect, type Message } from "../../client/index.ts";

const TICK_MS = 100;
const ORDERS_PER_SECOND = 40;
const REGIONS = ["eu", "eu", "us", "asia"];
const PRODUCTS = ["kettle", "lamp", "rug", "teapot", "clock"];
/** Faults come in bursts, the first of them at once, so that there is something to find within seconds. */
const BURST_ORDERS = 400;
const DECLINED = { everyOrders: 4500, oneIn: 8 };
const MISSPELT = { everyOrders: 7000, oneIn: 15 };

/** Each consumer, with how many messages it handles at once and how long each takes. Nothing reads `analytics`. */
const WORKERS = [
  { queue: "billing", concurrency: 16, workMs: 120 },
  { queue: "shipping.eu", concurrency: 8, workMs: 150 },
  { queue: "shipping.world", concurrency: 8, workMs: 200 },
  { queue: "email", concurrency: 4, workMs: 85 },
  { queue: "sms", concurrency: 8, workMs: 40 },
  { queue: "thumbnails", concurrency: 2, workMs: 400 },
];

function pick(choices: readonly string[]): string {
  return choices[randomInt(choices.length)] as string;
}

function isHitBy({ everyOrders, oneIn }: typeof DECLINED, orderNumber: number): boolean {
  return orderNumber % everyOrders < BURST_ORDERS && orderNumber % oneIn === 0;
}

/** Two waves, so that some consumers fall behind and catch up again. */
function busynessAt(seconds: number): number {
  return 1 + 0.45 * Math.sin(seconds / 14) + 0.2 * Math.sin(seconds / 4.3);
}

async function placeOrder(channel: Channel, number: number): Promise<void> {
  const region = pick(REGIONS);
  const card = isHitBy(DECLINED, number) ? "expired" : "valid";
  const items = [{ product: pick(PRODUCTS), quantity: randomInt(1, 4) }];
  const body = JSON.stringify({ order: 10_000 + number, region, card, cents: randomInt(500, 20_000), items });
  const announce = (event: string): Promise<void> =>
    channel.basicPublish("orders", `order.${event}.${region}`, body, {
      contentType: "application/json",
      messageId: randomUUID(),
      appId: "storefront",
      mandatory: false,
    });
  await announce("created");
  if (card === "valid") await announce(isHitBy(MISSPELT, number) ? "payed" : "paid");
  if (number % 12 === 0) await channel.basicPublish("", "thumbnails", randomBytes(160));
}

async function runStorefront(channel: Channel, signal: AbortSignal): Promise<void> {
  for (let tick = 0, placed = 0, due = 0; !signal.aborted; tick++) {
    due += (ORDERS_PER_SECOND * busynessAt((tick * TICK_MS) / 1000) * TICK_MS) / 1000;
    const orders = [];
    while (placed < due) orders.push(placeOrder(channel, placed++));
    // Visitors may delete or limit anything, and the shop goes on with what is left.
    await Promise.allSettled([sleep(TICK_MS), ...orders]);
  }
}

async function handle(queue: string, workMs: number, message: Message): Promise<void> {
  await sleep(workMs * (0.5 + Math.random()), undefined, { ref: false });
  if (queue === "billing" && message.json<{ card: string }>().card !== "valid") throw new Error("card declined");
}

/** Runs the shop's applications, each on a connection of its own. Resolves to a function that stops them. */
export async function startWorkload(url: string): Promise<() => Promise<void>> {
  const connections: Connection[] = [];
  async function channelFor(name: string): Promise<Channel> {
    const connection = await connect(url, { name });
    // What goes wrong is there to be found in the console.
    connection.on("error", () => {});
    connections.push(connection);
    return connection.createChannel();
  }

  for (const { queue, concurrency, workMs } of WORKERS) {
    const channel = await channelFor(`${queue}-worker`);
    await channel.work(queue, (message) => handle(queue, workMs, message), { concurrency });
  }
  const stopping = new AbortController();
  void runStorefront(await channelFor("storefront"), stopping.signal);
  return async () => {
    stopping.abort();
    await Promise.all(connections.map((connection) => connection.close()));
  };
}
