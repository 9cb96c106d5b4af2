import { Code } from "../protocols/native/wire/codes.ts";
import { FrameType, pb } from "../protocols/native/wire/frames.ts";
import { BrokerError } from "./errors.ts";
import type { Link } from "./link.ts";

type Exchange = pb.ExchangeDeclare.$Properties & { readonly name: string };
type Queue = pb.QueueDeclare.$Properties & { readonly name: string };
export type Binding = pb.Binding.$Properties & { readonly source: string; readonly destination: string };

function identityOf(binding: Binding): string {
  const args = binding.args?.toSorted((a, b) => (String(a.name) < String(b.name) ? -1 : 1));
  const encodedArgs = args?.length ? pb.Binding.encode({ args }).finish().join() : "";
  return JSON.stringify([binding.source, binding.destination, binding.toExchange, binding.routingKey, encodedArgs]);
}

const exchangeEnd = (name: string): string => `exchange ${name}`;
const queueEnd = (name: string): string => `queue ${name}`;

function endsOf({ source, destination, toExchange }: Binding): string[] {
  return [exchangeEnd(source), toExchange ? exchangeEnd(destination) : queueEnd(destination)];
}

/** What a connection has declared and bound, and not deleted since, so that it can be made again after a reconnect. */
export class TopologyRecord {
  readonly #exchanges = new Map<string, Exchange>();
  readonly #queues = new Map<string, Queue>();
  readonly #bindings = new Map<string, Binding>();
  /** The identities of the bindings from or to each exchange and queue. */
  readonly #bindingsAt = new Map<string, Set<string>>();
  readonly #consumerCounts = new Map<string, number>();

  addExchange(exchange: Exchange): void {
    if (!exchange.passive) this.#exchanges.set(exchange.name, exchange);
  }

  addQueue(queue: Queue): void {
    if (!queue.passive) this.#queues.set(queue.name, queue);
  }

  addBinding(binding: Binding): void {
    const identity = identityOf(binding);
    this.#bindings.set(identity, binding);
    for (const end of endsOf(binding))
      this.#bindingsAt.set(end, (this.#bindingsAt.get(end) ?? new Set()).add(identity));
  }

  removeExchange(name: string): void {
    this.#exchanges.delete(name);
    this.#removeBindingsAt(exchangeEnd(name));
  }

  removeQueue(name: string): void {
    this.#queues.delete(name);
    this.#removeBindingsAt(queueEnd(name));
  }

  removeBinding(binding: Binding): void {
    this.#remove(identityOf(binding));
  }

  /** An auto-delete queue is forgotten with the last of this connection's consumers. */
  countConsumer(queue: string, change: 1 | -1): void {
    const count = (this.#consumerCounts.get(queue) ?? 0) + change;
    if (count > 0) this.#consumerCounts.set(queue, count);
    else this.#consumerCounts.delete(queue);
    if (count === 0 && this.#queues.get(queue)?.autoDelete) this.removeQueue(queue);
  }

  /** What the broker refuses is reported, and the rest goes on. It rejects only if the link is lost. */
  async restore(link: Link, channelId: number, report: (error: Error) => void): Promise<void> {
    if (this.#exchanges.size + this.#queues.size + this.#bindings.size === 0) return;
    const all = async (requests: Promise<unknown>[]): Promise<void> => {
      for (const outcome of await Promise.allSettled(requests)) {
        if (outcome.status === "rejected" && outcome.reason instanceof BrokerError) report(outcome.reason);
      }
      link.assertAlive();
    };
    const declareQueue = (queue: Queue): Promise<unknown> => {
      const attempt = (): Promise<unknown> => link.request(FrameType.QUEUE_DECLARE, { ...queue, channelId });
      return queue.exclusive ? link.outwaitLock(Code.resourceLocked, attempt) : attempt();
    };
    await all([
      link.request(FrameType.CHANNEL_OPEN, { channelId }),
      ...Array.from(this.#exchanges.values(), (one) => link.request(FrameType.EXCHANGE_DECLARE, { ...one, channelId })),
      ...Array.from(this.#queues.values(), declareQueue),
    ]);
    await all([
      ...Array.from(this.#bindings.values(), (binding) => link.request(FrameType.BIND, { ...binding, channelId })),
      link.request(FrameType.CHANNEL_CLOSE, { channelId }),
    ]);
  }

  #removeBindingsAt(end: string): void {
    for (const identity of this.#bindingsAt.get(end) ?? []) this.#remove(identity);
  }

  #remove(identity: string): void {
    const binding = this.#bindings.get(identity);
    if (binding === undefined) return;
    this.#bindings.delete(identity);
    for (const end of endsOf(binding)) {
      const identities = this.#bindingsAt.get(end);
      if (identities?.delete(identity) && identities.size === 0) this.#bindingsAt.delete(end);
    }
    const { source } = binding;
    if (this.#exchanges.get(source)?.autoDelete && !this.#bindingsAt.has(exchangeEnd(source)))
      this.#exchanges.delete(source);
  }
}
