import { createHmac, randomBytes } from "node:crypto";
import type { Clock } from "../clock.ts";
import type { Logger } from "../logger.ts";
import type { User } from "./entries.ts";
import { HashQueue } from "./hash-queue.ts";
import { LoginThrottle } from "./login-throttle.ts";
import { decoyPassword, matchesPassword, SCRYPT, type StoredPassword } from "./passwords.ts";
import type { Records } from "./records.ts";

/** Its password is no secret, so it may log in only from this machine. */
export const GUEST = "guest";

export interface Credentials {
  readonly username: string;
  readonly password: Uint8Array;
}

/** Where a login comes from. */
export interface Caller {
  readonly address: string;
  readonly isLoopback: boolean;
  /** The identity in its verified client certificate. */
  readonly certificateName?: string | undefined;
  /** Called when its password is accepted, for a transport that reads only so much from a stranger. */
  readonly onLoggedIn?: () => void;
}

/** A proxy on this machine has the address of local callers, whom its clients' failures must not hold up. */
export function placeOf({ address, isLoopback }: Caller): string {
  return isLoopback ? `local ${address}` : address;
}

/** Decides who a client is, for every protocol. It logs why a login was refused; the client is not told. */
export class Authenticator {
  readonly #records: Records;
  readonly #logger: Logger;
  readonly #throttle: LoginThrottle;
  readonly #decoy = decoyPassword();
  readonly #fingerprintKey = randomBytes(32);
  /** A keyed digest of the password that last matched each hash. It goes when the hash is replaced. */
  readonly #proven = new WeakMap<StoredPassword, string>();
  readonly #hashes = new HashQueue();

  constructor(records: Records, clock: Clock, logger: Logger) {
    this.#records = records;
    this.#logger = logger;
    this.#throttle = new LoginThrottle(clock);
  }

  async logIn({ username, password }: Credentials, caller: Caller): Promise<User | undefined> {
    const user = this.#records.get("user", username);
    const obstacle = this.#obstacleFor(user, caller) ?? (user?.password ? undefined : "the user has no password");
    // A login that cannot succeed takes as long as one that could.
    const stored = (obstacle === undefined && user?.password) || this.#decoy;
    const place = placeOf(caller);
    let matches: boolean | undefined;
    // By the name as given: if unknown names shared their failures, the pause would tell them from users.
    const verdict = await this.#throttle.attempt(`${place} ${this.#fingerprintOf(username)}`, async () => {
      matches = await this.#matches(stored, password, place);
      // Even unhashed it counts as a failure, because a password that is remembered would have passed.
      return matches === true;
    });
    if (verdict === "throttled") return this.#refuse(user, caller, "too many failed logins");
    if (matches === undefined) return this.#refuse(user, caller, "too many passwords are waiting to be checked");
    const current = this.#records.get("user", username);
    if (verdict !== "accepted" || current?.password?.hash !== stored.hash) {
      return this.#refuse(user, caller, obstacle ?? "wrong password");
    }
    caller.onLoggedIn?.();
    return current;
  }

  logInByCertificate(caller: Caller): User | undefined {
    const { certificateName } = caller;
    if (certificateName === undefined) return this.#refuse(undefined, caller, "no verified client certificate");
    const user = this.#records.get("user", certificateName);
    const obstacle = this.#obstacleFor(user, caller);
    return obstacle === undefined ? user : this.#refuse({ name: certificateName }, caller, obstacle);
  }

  #obstacleFor(user: User | undefined, caller: Caller): string | undefined {
    if (user === undefined) return "no such user";
    return user.name === GUEST && !caller.isLoopback ? "guest may connect only from this machine" : undefined;
  }

  /** A name that is no user's is left out of the log: it may be a password typed in the wrong place. */
  #refuse(user: { name: string } | undefined, { address }: Caller, reason: string): undefined {
    this.#logger.warn({ peer: address, user: user?.name, reason }, "login refused");
    return undefined;
  }

  #fingerprintOf(secret: string | Uint8Array): string {
    return createHmac("sha256", this.#fingerprintKey).update(secret).digest("base64");
  }

  /** Undefined if there is no room to wait for a slow hash. */
  async #matches(stored: StoredPassword, password: Uint8Array, place: string): Promise<boolean | undefined> {
    if (stored === this.#decoy) {
      await this.#hashes.runDecoy(place, () => matchesPassword(stored, password));
      return false;
    }
    if (stored.algorithm !== SCRYPT) {
      // A quick refusal would tell that the user exists.
      return (await matchesPassword(stored, password)) || this.#matches(this.#decoy, password, place);
    }
    const fingerprint = this.#fingerprintOf(password);
    const isProven = (): boolean => this.#proven.get(stored) === fingerprint;
    if (isProven()) return true;
    return this.#hashes.run(place, async () => {
      if (!isProven() && (await matchesPassword(stored, password))) this.#proven.set(stored, fingerprint);
      return isProven();
    });
  }
}
