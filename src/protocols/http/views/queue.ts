import { effectiveSettings } from "../../../broker/queue/effective-settings.ts";
import type { Queue } from "../../../broker/queue/queue.ts";
import { toText } from "../../../message/block.ts";
import { jsonOfField, jsonOfTable } from "../../../message/json-fields.ts";
import type { ManagedNode } from "../managed-node.ts";
import type { Call } from "../route.ts";
import { connectionDetailsOf, consumerView } from "./connection.ts";
import { Rates } from "./rates.ts";

const READS_AT_ONCE = 32;

/** Reads the oldest message of each queue that has it on disk, so that its age can be shown. */
export async function refreshOldest(queues: readonly Queue[]): Promise<void> {
  const reads: Promise<void>[] = [];
  for (const queue of queues) {
    const read = queue.oldest.refresh();
    if (read && reads.push(read) === READS_AT_ONCE) await Promise.all(reads.splice(0));
  }
  await Promise.all(reads);
}

export function oldestAgeMsOf(node: ManagedNode, queue: Queue): number | undefined {
  const oldest = queue.oldest.message;
  return oldest && Math.max(0, node.clock.nowMs() - oldest.publishedMs);
}

/** The operator's limits cap the user's, and its other keys replace them. */
function mergedPolicies({ policies: { policy, operatorPolicy } }: Queue): object {
  if (operatorPolicy === undefined) return policy?.definition ?? {};
  const capped = Object.entries(operatorPolicy.definition).map(([key, cap]) => {
    const own = policy?.definition[key];
    return [key, typeof own === "number" && own >= 0 && (own < Number(cap) || Number(cap) < 0) ? own : cap];
  });
  return { ...policy?.definition, ...Object.fromEntries(capped) };
}

function factsOf(node: ManagedNode, queue: Queue): object {
  const { declaration, settings, policies, owner } = queue;
  const [first] = queue.consumers;
  const oldest = queue.oldest.message;
  const limit = settings.deliveryLimit === Infinity ? "unlimited" : settings.deliveryLimit;
  return {
    name: queue.name,
    vhost: queue.vhost.name,
    node: node.name,
    type: settings.type,
    state: "running",
    paused: queue.isPaused,
    durable: declaration.durable,
    auto_delete: declaration.autoDelete,
    exclusive: declaration.exclusive,
    owner_pid_details: owner?.client && connectionDetailsOf(owner),
    arguments: jsonOfTable(declaration.arguments),
    policy: policies.policy?.name ?? null,
    operator_policy: policies.operatorPolicy?.name ?? null,
    effective_policy_definition: mergedPolicies(queue),
    delivery_limit: settings.type === "quorum" || limit !== "unlimited" ? limit : undefined,
    consumers: queue.consumers.size,
    exclusive_consumer_tag: first?.exclusive ? toText(first.tag) : null,
    oldest_message_age_ms: oldestAgeMsOf(node, queue) ?? null,
    head_message_timestamp: oldest?.timestamp === undefined ? null : Number(oldest.timestamp),
    holds_dead_letters: oldest?.isDeadLetter ?? false,
  };
}

function figuresOf(node: ManagedNode, rates: Rates, queue: Queue): object {
  const figures = node.statistics.queues.figuresOf(queue);
  const fields = rates.lengths(figures);
  fields.message_stats = rates.traffic("queue", figures);
  return fields;
}

export function queueView(node: ManagedNode, rates: Rates, queue: Queue): object {
  return Object.assign(factsOf(node, queue), figuresOf(node, rates, queue));
}

/** As little of `queueView` as holds the field at this path. */
export function queueViewOf(call: Call, path: readonly string[]): (queue: Queue) => object {
  if (!path[0]?.startsWith("message")) return (queue) => factsOf(call.node, queue);
  const rates = new Rates(call, path);
  return (queue) => figuresOf(call.node, rates, queue);
}

export function queueDetails(node: ManagedNode, queue: Queue): object {
  const { table, sources } = effectiveSettings(queue.declaration, queue.label, queue.policies);
  const consumers = [...queue.consumers];
  const active = queue.settings.singleActiveConsumer ? consumers.find((one) => queue.isActive(one)) : undefined;
  return {
    effective_settings: Object.fromEntries(
      [...table].map(([name, field]) => [
        toText(name),
        { value: jsonOfField(field), source: sources.get(name) ?? "argument" },
      ]),
    ),
    single_active_consumer_tag: active ? toText(active.tag) : null,
    // RabbitMQ fills these two only in its detailed rates mode.
    incoming: [],
    deliveries: [],
    consumer_details: consumers.map((consumer) => consumerView(node, consumer)),
  };
}
