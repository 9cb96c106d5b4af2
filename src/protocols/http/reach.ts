import type { Channel, ChannelSink } from "../../broker/channel/channel.ts";
import type { Queue } from "../../broker/queue/queue.ts";
import type { Exchange } from "../../broker/routing/exchange.ts";
import type { Session } from "../../broker/session.ts";
import type { VirtualHost } from "../../broker/virtual-host.ts";
import { found, missing, notAuthorised, unavailable } from "./errors.ts";
import { byName } from "./listing.ts";
import type { Call } from "./route.ts";

type InVhost<Params = unknown> = Call<{ readonly vhost: string } & Params>;

/** A request has no consumers, and learns what became of a publish from the call itself. */
const NO_CLIENT: ChannelSink = { channelId: 1, isCongested: false, fail() {}, confirm() {}, returned() {} };

/** The virtual host in the path, if the user may look at it. */
export function vhostOf({ node, privileges, params, request }: InVhost): VirtualHost {
  const vhost = node.vhost(params.vhost);
  if (vhost === undefined && request.method !== "GET") throw missing("vhost");
  if (vhost && !privileges.seesVhost(vhost.name)) throw notAuthorised("User not authorised to access virtual host");
  return found(vhost);
}

/** The virtual host in the path, or without one, all that the user may look at. */
export function vhostsOf(call: Call): VirtualHost[] {
  if ("vhost" in (call.params as object)) return [vhostOf(call as InVhost)];
  return byName(call.node.vhosts()).filter(({ name }) => call.privileges.seesVhost(name));
}

export function queueOf(call: InVhost<{ readonly queue: string }>): Queue {
  return found(vhostOf(call).queues.get(call.params.queue));
}

/** A path cannot hold the default exchange's empty name. */
export function exchangeNameOf(inPath: string): string {
  return inPath === "amq.default" ? "" : inPath;
}

export function exchangeOf(call: InVhost<{ readonly exchange: string }>): Exchange {
  return found(vhostOf(call).exchanges.get(exchangeNameOf(call.params.exchange)));
}

export function synced({ services }: VirtualHost): Promise<void> {
  services.turn.catchUp();
  return new Promise((resolve) => services.store.whenSynced(resolve));
}

/** Acts as a client of the user's would, under the same rules, and resolves once what it did is synced. */
export async function asClient<Result>(
  call: InVhost,
  act: (channel: Channel, session: Session) => Result | Promise<Result>,
): Promise<Result> {
  const vhost = vhostOf(call);
  if (vhost.services.isStopping) throw unavailable("the broker is stopping");
  const session = call.node.openSession(vhost.name, call.user);
  let result: Result;
  try {
    result = await act(session.openChannel(NO_CLIENT), session);
  } finally {
    session.close();
  }
  await synced(vhost);
  return result;
}

export function assertTakesMessages({ node }: Call): void {
  if (node.alarm !== undefined) throw unavailable(`publishers are blocked: ${node.alarm}`);
}
