import { createHash, randomBytes, scrypt, timingSafeEqual } from "node:crypto";
import { preconditionFailed } from "../../message/errors.ts";

export const SCRYPT = "leveret_password_hashing_scrypt";
export const SHA256 = "rabbit_password_hashing_sha256";
const MD5 = "rabbit_password_hashing_md5";

/** 16 MiB and some tens of milliseconds. Other costs would be another algorithm, with another name. */
const SCRYPT_COST = { N: 2 ** 14, r: 8, p: 1 } as const;
const SCRYPT_KEY_BYTES = 32;

interface Algorithm {
  readonly saltBytes: number;
  readonly keyBytes: number;
  derive(password: Uint8Array, salt: Buffer): Promise<Buffer>;
}

function saltedDigest(digest: string, keyBytes: number): Algorithm {
  return {
    saltBytes: 4,
    keyBytes,
    derive: async (password, salt) => createHash(digest).update(salt).update(password).digest(),
  };
}

const ALGORITHMS = {
  [SCRYPT]: {
    saltBytes: 16,
    keyBytes: SCRYPT_KEY_BYTES,
    derive: (password, salt) =>
      new Promise((resolve, reject) => {
        scrypt(password, salt, SCRYPT_KEY_BYTES, SCRYPT_COST, (error, key) => (error ? reject(error) : resolve(key)));
      }),
  },
  [SHA256]: saltedDigest("sha256", 32),
  rabbit_password_hashing_sha512: saltedDigest("sha512", 64),
  [MD5]: saltedDigest("md5", 16),
} as const satisfies Record<string, Algorithm>;

export type HashingAlgorithm = keyof typeof ALGORITHMS;
export const HASHING_ALGORITHMS = Object.keys(ALGORITHMS) as HashingAlgorithm[];

export interface StoredPassword {
  readonly algorithm: HashingAlgorithm;
  /** The salt and then the key, in base64, as RabbitMQ has it. */
  readonly hash: string;
}

export async function hashPassword(password: string, algorithm: HashingAlgorithm = SCRYPT): Promise<StoredPassword> {
  const { saltBytes, derive } = ALGORITHMS[algorithm];
  const salt = randomBytes(saltBytes);
  return { algorithm, hash: Buffer.concat([salt, await derive(Buffer.from(password), salt)]).toString("base64") };
}

/** Takes a hash that was made elsewhere. One of the wrong size could never match, so it is refused. */
export function adoptHash(hash: string, algorithm: HashingAlgorithm): StoredPassword {
  const { saltBytes, keyBytes } = ALGORITHMS[algorithm];
  const bytes = Buffer.from(hash, "base64");
  if (bytes.length === saltBytes + keyBytes) return { algorithm, hash: bytes.toString("base64") };
  throw preconditionFailed(
    `a password_hash made by ${algorithm} is ${saltBytes + keyBytes} bytes in base64, but this one has ${bytes.length}`,
  );
}

/** A hash that no password is known to match. */
export function decoyPassword(): StoredPassword {
  const { saltBytes, keyBytes } = ALGORITHMS[SCRYPT];
  return { algorithm: SCRYPT, hash: randomBytes(saltBytes + keyBytes).toString("base64") };
}

export async function matchesPassword({ algorithm, hash }: StoredPassword, password: Uint8Array): Promise<boolean> {
  const { saltBytes, derive } = ALGORITHMS[algorithm];
  const stored = Buffer.from(hash, "base64");
  return timingSafeEqual(await derive(password, stored.subarray(0, saltBytes)), stored.subarray(saltBytes));
}
