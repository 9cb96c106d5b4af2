import assert from "node:assert/strict";
import { Flow } from "../load/flow.ts";
import { HttpClient } from "../load/http-client.ts";
import { fill, repeat, steady } from "../load/measures.ts";
import { uniqueName } from "../load/requests.ts";
import { ACKED, DURABLE } from "../load/shape.ts";
import { times } from "../load/topology.ts";
import type { Measurement, Row, Target } from "../row.ts";

const QUEUE_COUNTS = [1000, 10_000];
const DEPTHS = [100_000, 1_000_000];
const IMPORTED_LIFE_MS = 10 * 60_000;
const PAGE_SIZE = 100;
const BODY_BYTES = 256;

interface Scene {
  readonly target: Target;
  readonly api: HttpClient;
  readonly queues: readonly string[];
  readonly messageCount: number;
}

type Probe = (scene: Scene, seconds: number) => Promise<Measurement>;
type Page = { readonly items: readonly unknown[]; readonly next_cursor?: string | null };

/** Runs a probe on queues among which the messages are shared out. */
function among(queueCount: number, messageCount: number, probe: Probe): Row["measure"] {
  return async (target, seconds) => {
    const flow = await Flow.open(target, { ...DURABLE, queues: queueCount, bodyBytes: BODY_BYTES });
    const api = new HttpClient(target);
    try {
      if (messageCount > 0) await fill(flow, messageCount);
      return await probe({ target, api, queues: flow.topology.queues, messageCount }, seconds);
    } finally {
      api.close();
      await flow.close();
    }
  };
}

/** A step checks its answer, and returns how much it did. */
function repeating(step: (scene: Scene) => Promise<number>, clientCount = 1): Probe {
  return (scene, seconds) =>
    repeat(
      times(clientCount, () => () => step(scene)),
      seconds,
    );
}

/** Without parsing, which would take the benchmark about as long as the broker takes to answer. */
function assertMentions(answer: string, text: string, atLeast: number): void {
  const count = answer.split(text).length - 1;
  assert(count >= atLeast, `the answer has ${text} ${count} times, not ${atLeast}`);
}

async function listAll({ api, queues }: Scene): Promise<number> {
  assertMentions(await api.text(`/api/queues/${api.vhost}`), '"auto_delete"', queues.length);
  return queues.length;
}

function listPage(query: string): (scene: Scene) => Promise<number> {
  return async ({ api }) => {
    const { items } = await api.json<Page>(`/api/queues/${api.vhost}?page=2&page_size=${PAGE_SIZE}${query}`);
    assert.equal(items.length, PAGE_SIZE);
    return 1;
  };
}

async function showOne({ api, queues }: Scene): Promise<number> {
  assert.equal((await api.json<{ name: string }>(`/api/queues/${api.vhost}/${queues[0]}`)).name, queues[0]);
  return 1;
}

async function overview({ api, queues }: Scene): Promise<number> {
  assert(
    (await api.json<{ object_totals: { queues: number } }>("/api/overview")).object_totals.queues >= queues.length,
  );
  return 1;
}

async function scrape({ api, queues }: Scene): Promise<number> {
  assertMentions(await api.text("/metrics"), "rabbitmq_queue_messages_ready{", queues.length);
  return queues.length;
}

/** One message at a time goes through a queue of its own, while the whole list is asked for again and again. */
async function messageWhileListing(scene: Scene, seconds: number): Promise<Measurement> {
  const measuring = steady({ ...ACKED, inFlight: 1, prefetch: 1, confirms: 0 })(scene.target, seconds);
  const [measurement] = await Promise.all([measuring, repeating(listAll)(scene, seconds + 1)]);
  return measurement;
}

/** On RabbitMQ, looking means taking and putting back. */
async function peek({ target, api, queues }: Scene): Promise<number> {
  const path = `/api/queues/${api.vhost}/${queues[0]}`;
  const items =
    target.name === "peer"
      ? await api.json<unknown[]>(`${path}/get`, { count: PAGE_SIZE, ackmode: "ack_requeue_true", encoding: "auto" })
      : (await api.json<Page>(`${path}/messages?limit=${PAGE_SIZE}`)).items;
  assert.equal(items.length, PAGE_SIZE);
  return PAGE_SIZE;
}

/** Each page follows the one before, so they come from disk. */
function browseOn({ api, queues }: Scene, seconds: number): Promise<Measurement> {
  let cursor = "";
  const step = async (): Promise<number> => {
    const page = await api.json<Page>(
      `/api/queues/${api.vhost}/${queues[0]}/messages?limit=${PAGE_SIZE}&cursor=${cursor}`,
    );
    assert.equal(page.items.length, PAGE_SIZE);
    cursor = page.next_cursor ?? "";
    return PAGE_SIZE;
  };
  return repeat([step], seconds);
}

async function search({ api, queues, messageCount }: Scene): Promise<number> {
  const path = `/api/queues/${api.vhost}/${queues[0]}/messages?contains=nothing-has-this`;
  for (let cursor: Page["next_cursor"] = "0"; cursor; ) {
    const page: Page = await api.json(`${path}&cursor=${cursor}`);
    assert.deepEqual(page.items, []);
    cursor = page.next_cursor;
  }
  return messageCount;
}

async function publishAndGet({ api, queues }: Scene): Promise<number> {
  const payload = "x".repeat(BODY_BYTES);
  const message = { routing_key: queues[0], payload, payload_encoding: "string", properties: { delivery_mode: 2 } };
  assert.deepEqual(await api.json(`/api/exchanges/${api.vhost}/amq.default/publish`, message), { routed: true });
  const request = { count: 1, ackmode: "ack_requeue_false", encoding: "auto" };
  const [got] = await api.json<{ payload: string }[]>(`/api/queues/${api.vhost}/${queues[0]}/get`, request);
  assert.equal(got?.payload, payload);
  return 1;
}

/** Durable queues with a binding each, which expire so that a peer is not left with them. */
function importing(count: number): Row["measure"] {
  return async (target) => {
    const [api, prefix] = [new HttpClient(target), uniqueName()];
    const names = times(count, (index) => `${prefix}.${index}`);
    const queues = names.map((name) => ({ name, durable: true, arguments: { "x-expires": IMPORTED_LIFE_MS } }));
    const binding = { source: "amq.topic", destination_type: "queue", arguments: {} };
    const bindings = names.map((name) => ({ ...binding, destination: name, routing_key: name }));
    try {
      await api.text(`/api/definitions/${api.vhost}`);
      const beganMs = performance.now();
      await api.text(`/api/definitions/${api.vhost}`, { queues, bindings });
      const perSecond = (count * 1000) / (performance.now() - beganMs);
      assertMentions(await api.text(`/api/definitions/${api.vhost}`), prefix, 3 * count);
      return { perSecond };
    } finally {
      api.close();
    }
  };
}

function onManyQueues(name: string, unit: string, probe: Probe, leveretOnly = false): Row[] {
  return QUEUE_COUNTS.map((count) => ({
    name: `http/${name}-${count}`,
    unit,
    leveretOnly,
    measure: among(count, count, probe),
  }));
}

function onDeepQueue(name: string, probe: Probe, leveretOnly = false): Row[] {
  return DEPTHS.map((depth) => ({
    name: `http/${name}-${depth}`,
    unit: "messages",
    leveretOnly,
    measure: among(1, depth, probe),
  }));
}

export const HTTP_ROWS: Row[] = [
  ...onManyQueues("list-queues", "queues", repeating(listAll)),
  ...onManyQueues("page-queues", "pages", repeating(listPage(""))),
  ...onManyQueues("sorted-page-queues", "pages", repeating(listPage("&sort=messages&sort_reverse=true"))),
  ...onManyQueues("show-one-of-queues", "requests", repeating(showOne)),
  ...onManyQueues("overview-queues", "requests", repeating(overview)),
  // RabbitMQ's metrics are a plugin, on a port of its own.
  ...onManyQueues("metrics-queues", "queues", repeating(scrape), true),
  ...onManyQueues("messaging-beside-list", "deliveries", messageWhileListing),
  ...QUEUE_COUNTS.map((count) => ({ name: `http/import-queues-${count}`, unit: "queues", measure: importing(count) })),
  ...onDeepQueue("peek-depth", repeating(peek)),
  ...onDeepQueue("browse-depth", browseOn, true),
  ...onDeepQueue("search-depth", repeating(search), true),
  ...[1, 10].map((clients) => ({
    name: `http/publish-get-clients-${clients}`,
    unit: "messages",
    measure: among(1, 0, repeating(publishAndGet, clients)),
  })),
];
