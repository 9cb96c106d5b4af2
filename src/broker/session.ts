import { AmqpError } from "../message/errors.ts";
import type { FieldTable } from "../message/field-value.ts";
import { isReached, type User } from "./access/entries.ts";
import type { Rights } from "./access/rights.ts";
import { Channel, type ChannelSink } from "./channel/channel.ts";
import type { Queue } from "./queue/queue.ts";
import type { VirtualHost } from "./virtual-host.ts";

/** What a client and the broker agreed on at login. A protocol leaves out what it does not have. */
export interface Terms {
  readonly protocol: string;
  readonly mechanism: string;
  readonly properties: FieldTable;
  readonly heartbeatSeconds: number;
  readonly frameMax?: number;
  readonly channelMax?: number;
}

export interface ClientDetails extends Terms {
  readonly host: string;
  readonly port: number;
  readonly peerHost: string;
  readonly peerPort: number;
  readonly isTls: boolean;
  /** It has tried to publish during an alarm. */
  readonly isBlocked: boolean;
  readonly receivedBytes: number;
  readonly sentBytes: number;
}

/** The protocol's end of a session. */
export interface SessionClient {
  /** Both ends of its socket. */
  readonly name: string;
  describe(): ClientDetails;
  /** Tells the client why, and closes its connection. */
  close(reason: AmqpError): void;
}

/** A logged-in connection, whatever its protocol. It owns its channels and its exclusive queues. */
export class Session {
  readonly vhost: VirtualHost;
  /** As it was at login. */
  readonly user: User;
  readonly client: SessionClient | undefined;
  readonly openedMs: number;
  rights: Rights;
  readonly channels = new Set<Channel>();
  readonly exclusiveQueues = new Set<Queue>();

  constructor(vhost: VirtualHost, user: User, rights: Rights, client: SessionClient | undefined) {
    this.vhost = vhost;
    this.user = user;
    this.rights = rights;
    this.client = client;
    this.openedMs = vhost.services.clock.nowMs();
  }

  openChannel(sink: ChannelSink): Channel {
    if (this.client) this.#assertRoomForChannel();
    const channel = new Channel(this, sink);
    this.channels.add(channel);
    return channel;
  }

  /** The client is reading again. A different channel goes first each time, or the first could starve the rest. */
  resume(): void {
    for (const channel of this.channels) channel.resume();
    const [first] = this.channels;
    if (first && this.channels.size > 1 && this.channels.delete(first)) this.channels.add(first);
  }

  /** Closes the channels that are doing what the new rights forbid. */
  reauthorize(rights: Rights): void {
    this.rights = rights;
    for (const channel of this.channels) channel.reauthorize();
  }

  close(): void {
    this.vhost.sessions.forget(this);
    for (const channel of this.channels) channel.close();
    for (const queue of this.exclusiveQueues) this.vhost.removeQueue(queue);
  }

  #assertRoomForChannel(): void {
    const { services } = this.vhost;
    const { name } = this.user;
    const limit = services.directory.records.get("user", name)?.limits["max-channels"];
    if (limit === undefined) return;
    const count = services.sessionsOf(name).reduce((sum, { channels }) => sum + channels.size, 0);
    if (!isReached(limit, count)) return;
    const detail = `number of channels opened for user '${name}' has reached the maximum allowed user limit of (${limit})`;
    throw new AmqpError("NOT_ALLOWED", detail);
  }
}
