import type { User } from "./access/users.ts";
import { Channel, type ChannelSink } from "./channel/channel.ts";
import type { Queue } from "./queue/queue.ts";
import type { VirtualHost } from "./virtual-host.ts";

/** A logged-in connection, whatever its protocol. It owns its channels and its exclusive queues. */
export class Session {
  readonly vhost: VirtualHost;
  readonly user: User;
  readonly channels = new Set<Channel>();
  readonly exclusiveQueues = new Set<Queue>();

  constructor(vhost: VirtualHost, user: User) {
    this.vhost = vhost;
    this.user = user;
  }

  openChannel(sink: ChannelSink): Channel {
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

  close(): void {
    for (const channel of this.channels) channel.close();
    for (const queue of this.exclusiveQueues) this.vhost.removeQueue(queue);
  }
}
