import { createHash, timingSafeEqual } from "node:crypto";

export interface User {
  readonly name: string;
}

export interface Credentials {
  readonly username: string;
  readonly password: Uint8Array;
}

const GUEST = "guest";

function digest(secret: Uint8Array | string): Buffer {
  return createHash("sha256").update(secret).digest();
}

/** The one user is `guest`, whose password is no secret, so it may log in only from this machine. */
export async function authenticate(credentials: Credentials, isLoopback: boolean): Promise<User | undefined> {
  const isGuest = credentials.username === GUEST && timingSafeEqual(digest(credentials.password), digest(GUEST));
  return isGuest && isLoopback ? { name: GUEST } : undefined;
}
