import type { User } from "../../broker/access/entries.ts";
import { Privileges } from "../../broker/access/privileges.ts";
import type { Peer } from "../transport/host.ts";
import { notAuthorised, notLoggedIn } from "./errors.ts";
import type { ManagedNode } from "./managed-node.ts";
import type { NameAndPassword, Needs } from "./route.ts";

/** Throws unless the password is right, and the user may log in from there. */
export async function logIn(node: ManagedNode, given: NameAndPassword | undefined, peer: Peer): Promise<User> {
  const credentials = given && { username: given.username, password: Buffer.from(given.password) };
  const user = credentials && (await node.directory.authenticator.logIn(credentials, peer));
  if (user === undefined) throw notLoggedIn();
  return user;
}

/** The user as it is now, so that changed tags count. Throws if it has gone or has another password since it logged in. */
export function stillLoggedIn({ directory }: ManagedNode, name: string, passwordHash: string | undefined): User {
  const user = directory.records.get("user", name);
  if (user === undefined || user.password?.hash !== passwordHash) throw notLoggedIn();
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
