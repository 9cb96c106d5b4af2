// The parts of the API's answers that the console reads.
import type { Resource } from "./paths.ts";

export type Fields = Readonly<Record<string, unknown>>;

export interface Sample {
  readonly sample: number;
  readonly timestamp: number;
}

export interface Details {
  readonly rate: number;
  /** Newest first. */
  readonly samples?: readonly Sample[];
}

export type Counter =
  "publish" | "publish_in" | "publish_out" | "deliver_get" | "ack" | "redeliver" | "drop_unroutable" | "dead_letter";

export type MessageStats = { readonly [Name in Counter as `${Name}_details`]?: Details };

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly page: number;
  readonly page_count: number;
  readonly page_size: number;
  readonly filtered_count: number;
  readonly total_count: number;
}

export interface Lengths {
  readonly messages?: number;
  readonly messages_ready?: number;
  readonly messages_unacknowledged?: number;
  readonly messages_details?: Details;
  readonly messages_ready_details?: Details;
  readonly messages_unacknowledged_details?: Details;
}

export interface Overview {
  readonly cluster_name: string;
  readonly alarm: string | null;
  /** Only a cluster has it. */
  readonly synchronous_standby?: boolean;
  readonly product_version: string;
  readonly message_stats?: MessageStats;
  readonly queue_totals?: Lengths;
  readonly object_totals: Readonly<Record<"connections" | "channels" | "consumers" | "queues" | "exchanges", number>>;
  readonly exchange_types: readonly { readonly name: string }[];
}

export interface SilentNode {
  readonly name: string;
  readonly running: false;
}

export interface BrokerNode {
  readonly name: string;
  readonly running: true;
  readonly sockets_used: number;
  readonly uptime: number;
  readonly mem_used: number;
  readonly mem_limit: number;
  readonly mem_used_details?: Details;
  readonly disk_free: number | null;
  readonly disk_free_limit: number;
  readonly disk_free_details?: Details;
}

interface Peer {
  /** What the application calls its connection, if it says. */
  readonly user_provided_name?: string;
}

export interface Consumer {
  readonly consumer_tag: string;
  readonly queue: Resource;
  readonly channel_details: Peer & {
    readonly name?: string;
    readonly connection_name?: string;
    readonly user?: string;
  };
  readonly ack_required: boolean;
  readonly exclusive: boolean;
  readonly prefetch_count: number;
  readonly messages_unacknowledged: number;
  readonly active: boolean;
}

export interface EffectiveSetting {
  readonly value: unknown;
  readonly source: "argument" | "policy" | "operator_policy";
}

export interface Queue extends Resource, Lengths {
  readonly type: string;
  readonly durable: boolean;
  readonly auto_delete: boolean;
  readonly exclusive: boolean;
  readonly paused?: boolean;
  readonly arguments: Fields;
  readonly policy?: string | null;
  readonly operator_policy?: string | null;
  readonly effective_policy_definition?: Fields;
  readonly effective_settings?: Readonly<Record<string, EffectiveSetting>>;
  readonly consumers: number;
  readonly consumer_details?: readonly Consumer[];
  readonly messages_scheduled?: number;
  readonly oldest_message_age_ms?: number | null;
  readonly holds_dead_letters?: boolean;
  readonly message_stats?: MessageStats;
}

export interface Exchange extends Resource {
  readonly type: string;
  readonly durable: boolean;
  readonly auto_delete: boolean;
  readonly internal: boolean;
  readonly arguments: Fields;
  readonly policy?: string | null;
  readonly alternate_exchange?: string;
  readonly message_stats?: MessageStats;
}

export interface Binding {
  readonly vhost: string;
  readonly source: string;
  readonly destination: string;
  readonly destination_type: "queue" | "exchange";
  readonly routing_key: string;
  readonly arguments: Fields;
  readonly properties_key: string;
}

export interface Message {
  readonly id: string;
  readonly exchange: string;
  readonly routing_key: string;
  readonly redelivered: boolean;
  readonly payload: string;
  readonly payload_encoding: "string" | "base64";
  readonly payload_bytes: number;
  readonly properties: Fields & { readonly headers?: Fields };
  readonly enqueued_at?: number;
  readonly due_at?: number;
  readonly delivery_count?: number;
}

export interface MessagePage {
  readonly items: readonly Message[];
  readonly next_cursor: string | null;
}

export interface Redriven {
  readonly moved: number;
  readonly skipped?: readonly { readonly reason: string; readonly count: number }[];
  /** The alarm that cut it short. */
  readonly interrupted?: string;
}

export interface ExplainStep {
  readonly exchange: string;
  readonly type: string;
  readonly matched: readonly Binding[];
  readonly near_misses: readonly (Binding & { readonly reason: string })[];
  readonly alternate?: string;
  readonly notes: readonly string[];
}

export interface Explanation {
  readonly queues: readonly string[];
  readonly steps: readonly ExplainStep[];
}

export interface Unroutable {
  readonly vhost: string;
  readonly exchange: string;
  readonly routing_key: string;
  readonly user: string | null;
  readonly connection: string | null;
  readonly timestamp: number;
}

export interface Connection extends Peer {
  readonly name: string;
  readonly vhost: string;
  readonly user: string;
  readonly state: string;
  readonly protocol: string;
  readonly ssl: boolean;
  readonly channels: number;
  readonly timeout: number;
  readonly connected_at: number;
  readonly client_properties: Fields;
  readonly recv_oct_details?: Details;
  readonly send_oct_details?: Details;
}

export interface Channel {
  readonly name: string;
  readonly vhost: string;
  readonly user: string;
  readonly number: number;
  readonly connection_details: Peer & { readonly name: string };
  readonly confirm: boolean;
  readonly transactional: boolean;
  readonly consumer_count: number;
  readonly prefetch_count: number;
  readonly messages_unacknowledged: number;
  readonly message_stats?: MessageStats;
}

export interface User {
  readonly name: string;
  readonly tags: readonly string[];
  readonly password_hash?: string;
  readonly hashing_algorithm?: string;
}

export interface Permission {
  readonly user: string;
  readonly vhost: string;
  readonly configure: string;
  readonly write: string;
  readonly read: string;
}

export interface TopicPermission extends Omit<Permission, "configure"> {
  readonly exchange: string;
}

export interface Vhost extends Lengths {
  readonly name: string;
  readonly description?: string;
  readonly tags?: readonly string[];
  readonly default_queue_type?: string;
}

export interface VhostLimits {
  readonly vhost: string;
  readonly value: Readonly<Record<string, number>>;
}

export interface Policy extends Resource {
  readonly pattern: string;
  readonly "apply-to": string;
  readonly priority: number;
  readonly definition: Fields;
}
