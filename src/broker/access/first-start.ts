import { GUEST } from "./authenticator.ts";
import type { Directory } from "./directory.ts";
import type { Edit } from "./edit.ts";
import { hashPassword, SCRYPT, SHA256 } from "./passwords.ts";

export interface Seed {
  /** Default: guest. */
  readonly defaultUser?: string | undefined;
  /** Default: guest. */
  readonly defaultPassword?: string | undefined;
  /** Default: `/`. */
  readonly defaultVhost?: string | undefined;
  /** Made at any start if they are missing. */
  readonly vhosts?: readonly string[] | undefined;
  /** Leaves the default user out, because another administrator is on the way. */
  readonly withoutUser?: boolean | undefined;
}

/**
 * Gives a new directory its default user and virtual host. Once deleted or changed, they stay so, except
 * that a directory with no user at all, which nobody could use, gets the default one again.
 */
export function seedDirectory(directory: Directory, seed: Seed = {}): Promise<void> {
  const { defaultUser = GUEST, defaultPassword = GUEST, defaultVhost = "/", vhosts = [] } = seed;
  const fillIn = async (edit: Edit): Promise<void> => {
    const isFirstStart = edit.get("origin") === undefined;
    const needsUser = edit.list("user").length === 0 && !seed.withoutUser;
    if (needsUser) {
      // A slow hash would only delay the start, for a password that everybody knows.
      const password = await hashPassword(defaultPassword, defaultPassword === GUEST ? SHA256 : SCRYPT);
      edit.putUser(defaultUser, { password, tags: ["administrator"] });
    }
    for (const vhost of isFirstStart ? [defaultVhost, ...vhosts] : vhosts) {
      if (edit.putVhost(vhost) && edit.get("user", defaultUser)) await edit.grantAll(vhost, defaultUser);
    }
    if (needsUser && edit.get("vhost", defaultVhost)) await edit.grantAll(defaultVhost, defaultUser);
  };
  // So that a node of a cluster can start while the standby is down.
  return directory.edit(fillIn, { isAnswered: false });
}
