import { GUEST } from "../../broker/access/authenticator.ts";
import { matchesPassword } from "../../broker/access/passwords.ts";
import type { Records } from "../../broker/access/records.ts";
import { isLoopback } from "../../protocols/transport/peer.ts";
import type { Settings } from "../../server/settings/schema.ts";

/** Listening on these, the broker is reached from its own machine over loopback. */
const LOCAL_HOSTS = ["localhost", "0.0.0.0", "::"];

/** Whether the login in the broker's URL works. The settings only seed the directory, which may since have changed. */
export async function hasDefaultLogin(records: Records, settings: Settings): Promise<boolean> {
  const { defaultUser, defaultPassword, defaultVhost, host } = settings;
  const password = records.get("user", defaultUser)?.password;
  if (!password || !records.get("permission", defaultVhost, defaultUser)) return false;
  if (defaultUser === GUEST && !LOCAL_HOSTS.includes(host) && !isLoopback(host)) return false;
  // Any other password is never shown, so it is not worth a slow hash.
  return defaultPassword !== GUEST || matchesPassword(password, Buffer.from(defaultPassword));
}
