import { auth } from "hono/utils/basic-auth";
import type { User } from "../../broker/access/entries.ts";
import { Privileges } from "../../broker/access/privileges.ts";
import { notAuthorised, notLoggedIn } from "./errors.ts";
import type { ManagedNode } from "./managed-node.ts";
import type { Screening } from "./request-guard.ts";
import type { Needs } from "./route.ts";

/** Who is calling. Throws unless the request proves it. */
export async function identify(node: ManagedNode, request: Request, peer: Screening["peer"]): Promise<User> {
  const given = auth(request);
  if (given === undefined) throw notLoggedIn();
  const credentials = { username: given.username, password: Buffer.from(given.password) };
  const user = await node.directory.authenticator.logIn(credentials, peer);
  if (user === undefined) throw notLoggedIn();
  return user;
}

const REFUSALS: Readonly<Record<Needs, string>> = {
  management: "Not management user",
  policymaker: "User not authorised to access object",
  monitoring: "Not monitor user",
  administrator: "Not administrator user",
};

/** Throws unless the user has the tag, or one that includes it. */
export function authorize({ directory }: ManagedNode, user: User, needs: Needs): Privileges {
  const privileges = new Privileges(directory.records, user);
  for (const tag of ["management", needs] as const) if (!privileges.has(tag)) throw notAuthorised(REFUSALS[tag]);
  return privileges;
}
