import { amqplibEndpoint, type Endpoint, type Labels, nativeEndpoint } from "../load/endpoints.ts";
import { repeat } from "../load/measures.ts";
import { uniqueName } from "../load/requests.ts";
import { times } from "../load/topology.ts";
import { startTlsBroker } from "../local-broker.ts";
import type { Measurement, Row, Target } from "../row.ts";

const SIZES = { "16": 16, "1k": 1024 };
/** Several loops each publish a burst and wait until it is confirmed and consumed, so that some always have work. */
const LOOPS = 4;
const BURST = 1000;

type Open = () => Promise<Endpoint>;
type Load = (open: Open, seconds: number) => Promise<Measurement>;

/** Messages from one connection to another. Each carries its number, which the consumer checks. */
function flow(bodyBytes: number, loops: number, burst: number, propertiesOf?: (number: number) => Labels): Load {
  return async (open, seconds) => {
    const [publisher, consumer, queue] = [await open(), await open(), uniqueName()];
    const waiting = new Map<number, () => void>();
    const body = Buffer.alloc(bodyBytes);
    let [published, consumed, wrong] = [0, 0, 0];
    await publisher.declare(queue);
    await consumer.consume(queue, (received) => {
      if (received.length !== bodyBytes || (received as Buffer).readUInt32LE(0) !== ++consumed) wrong++;
      if (consumed % burst === 0) waiting.get(consumed)?.();
    });
    const step = async (): Promise<number> => {
      const confirms = times(burst, () => {
        body.writeUInt32LE(++published);
        return publisher.publish(queue, body, propertiesOf?.(published));
      });
      const last = published;
      await Promise.all([new Promise<void>((resolve) => waiting.set(last, resolve)), ...confirms]);
      waiting.delete(last);
      if (wrong > 0) throw new Error("a message came damaged or out of order");
      return burst;
    };
    const measurement = await repeat(
      times(loops, () => step),
      seconds,
    );
    await consumer.remove(queue);
    await Promise.all([publisher.close(), consumer.close()]);
    return measurement;
  };
}

/** A request that needs no sync, so only the client and the protocol count. */
const redeclares: Load = async (open, seconds) => {
  const [endpoint, queue] = [await open(), uniqueName()];
  const measurement = await repeat([() => endpoint.declare(queue).then(() => 1)], seconds);
  await endpoint.remove(queue);
  await endpoint.close();
  return measurement;
};

/** The native client's row is shown against amqplib on Leveret, and against amqplib on the peer. */
function compared(name: string, load: Load, unit?: string): Row[] {
  const baseline = `client/amqplib-${name}`;
  const byAmqplib: Row["measure"] = ({ url }, seconds) => load(() => amqplibEndpoint(url), seconds);
  const byBest: Row["measure"] = (target, seconds) =>
    target.name === "peer" ? byAmqplib(target, seconds) : load(() => nativeEndpoint(target.url), seconds);
  return [
    { name: baseline, unit, leveretOnly: true, measure: byAmqplib },
    { name: `client/native-${name}`, unit, baseline, measure: byBest },
  ];
}

function overTransports(name: string, load: Load): Row[] {
  const shared = { leveretOnly: true, baseline: `client/native-${name}` };
  const overWebSocket = ({ httpUrl }: Target, seconds: number): Promise<Measurement> =>
    load(() => nativeEndpoint(httpUrl.replace("http", "ws")), seconds);
  const overTls = ({ tlsUrl = "" }: Target, seconds: number): Promise<Measurement> =>
    load(() => nativeEndpoint(tlsUrl.replace("amqps", "leverets"), { tls: { rejectUnauthorized: false } }), seconds);
  return [
    { ...shared, name: `client/tls-${name}`, start: startTlsBroker, measure: overTls },
    { ...shared, name: `client/websocket-${name}`, measure: overWebSocket },
  ];
}

export const CLIENT_ROWS: Row[] = [
  ...Object.entries(SIZES).flatMap(([name, bytes]) => {
    const load = flow(bytes, LOOPS, BURST);
    return [...compared(name, load), ...overTransports(name, load)];
  }),
  ...compared(
    "1k-headers",
    flow(SIZES["1k"], LOOPS, BURST, (number) => ({ messageId: `order-${number}`, headers: { tenant: "eu", number } })),
  ),
  ...compared("one-message", flow(SIZES["1k"], 1, 1)),
  ...compared("one-request", redeclares, "requests"),
];
