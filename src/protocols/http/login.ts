import { auth } from "hono/utils/basic-auth";
import { authenticate, type User } from "../../broker/access/users.ts";
import { notLoggedIn } from "./errors.ts";
import type { ManagedNode } from "./managed-node.ts";
import type { Screening } from "./request-guard.ts";

/** Who is calling. Throws unless the request proves it. */
export async function identify(node: ManagedNode, request: Request, peer: Screening["peer"]): Promise<User> {
  const given = auth(request);
  if (given === undefined) throw notLoggedIn();
  const user = await authenticate({ username: given.username, password: Buffer.from(given.password) }, peer.isLoopback);
  if (user !== undefined) return user;
  node.logger.warn({ peer: peer.name, user: given.username }, "login refused");
  throw notLoggedIn();
}
