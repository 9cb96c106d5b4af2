import type { Channel } from "../../../broker/channel/channel.ts";
import type { Consumer } from "../../../broker/queue/consumer.ts";
import type { Session, SessionClient } from "../../../broker/session.ts";
import { Octets } from "../../../broker/stats/statistics.ts";
import { toText } from "../../../message/block.ts";
import { stringOf } from "../../../message/field-value.ts";
import { jsonOfTable } from "../../../message/json-fields.ts";
import type { ManagedNode } from "../managed-node.ts";
import type { Rates } from "./rates.ts";

/** Only sessions that have a client are listed. */
function clientOf(session: Session): SessionClient {
  return session.client as SessionClient;
}

export function connectionNameOf(session: Session): string {
  return clientOf(session).name;
}

function givenNameOf(session: Session): string | undefined {
  const given = stringOf(clientOf(session).describe().properties.get("connection_name"));
  return given && toText(given);
}

/** What a search for a connection goes by: its ends, and the name that its client gave it. */
export function connectionNamesOf(session: Session): string[] {
  const given = givenNameOf(session);
  return given === undefined ? [connectionNameOf(session)] : [connectionNameOf(session), given];
}

export function channelNameOf({ session, id }: Channel): string {
  return `${connectionNameOf(session)} (${id})`;
}

function peerOf(session: Session): object {
  const { peerHost, peerPort } = clientOf(session).describe();
  return { peer_host: peerHost, peer_port: peerPort, user_provided_name: givenNameOf(session) };
}

export function connectionDetailsOf(session: Session): object {
  return { name: connectionNameOf(session), ...peerOf(session) };
}

function placeOf(node: ManagedNode, { user, vhost }: Session): object {
  return { node: node.name, vhost: vhost.name, user: user.name };
}

export function connectionView(node: ManagedNode, rates: Rates, session: Session): object {
  const details = clientOf(session).describe();
  const stateInAlarm = details.isBlocked ? "blocked" : "blocking";
  return {
    name: connectionNameOf(session),
    ...placeOf(node, session),
    type: "network",
    state: node.alarm === undefined ? "running" : stateInAlarm,
    protocol: details.protocol,
    host: details.host,
    port: details.port,
    peer_host: details.peerHost,
    peer_port: details.peerPort,
    ssl: details.isTls,
    auth_mechanism: details.mechanism,
    user_provided_name: givenNameOf(session),
    client_properties: jsonOfTable(details.properties),
    connected_at: session.openedMs,
    timeout: details.heartbeatSeconds,
    frame_max: details.frameMax,
    channel_max: details.channelMax,
    channels: session.channels.size,
    ...rates.others("data_rates", Octets, node.statistics.connections.figuresOf(session)),
  };
}

export function channelView(node: ManagedNode, rates: Rates, channel: Channel): object {
  const { session } = channel;
  const status = channel.status();
  return {
    name: channelNameOf(channel),
    number: channel.id,
    ...placeOf(node, session),
    state: "running",
    connection_details: connectionDetailsOf(session),
    confirm: status.unconfirmed !== undefined,
    transactional: status.transaction !== undefined,
    prefetch_count: status.prefetch,
    global_prefetch_count: status.sharedPrefetch,
    consumer_count: channel.consumers.size,
    messages_unacknowledged: status.unacked,
    messages_unconfirmed: status.unconfirmed ?? 0,
    messages_uncommitted: status.transaction?.publishes.length ?? 0,
    acks_uncommitted: status.transaction?.answers.reduce((sum, { deliveries }) => sum + deliveries.length, 0) ?? 0,
    message_stats: rates.traffic("channel", node.statistics.channels.figuresOf(channel)),
  };
}

export function consumerView(node: ManagedNode, consumer: Consumer): object {
  const { queue } = consumer;
  const { channel } = consumer.deliveries;
  const { singleActiveConsumer, consumerTimeoutMs } = queue.settings;
  const active = queue.isActive(consumer);
  const activity = active ? "single_active" : "waiting";
  return {
    consumer_tag: toText(consumer.tag),
    queue: { name: queue.name, vhost: queue.vhost.name },
    channel_details: {
      name: channelNameOf(channel),
      number: channel.id,
      node: node.name,
      user: channel.session.user.name,
      connection_name: connectionNameOf(channel.session),
      ...peerOf(channel.session),
    },
    ack_required: !consumer.autoAck,
    exclusive: consumer.exclusive,
    prefetch_count: consumer.prefetch,
    active,
    activity_status: singleActiveConsumer ? activity : "up",
    consumer_timeout: consumerTimeoutMs === Infinity ? null : consumerTimeoutMs,
    messages_unacknowledged: consumer.unackedCount,
    arguments: jsonOfTable(consumer.arguments),
  };
}
