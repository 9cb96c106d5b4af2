import { KeyObject, webcrypto } from "node:crypto";
import {
  BasicConstraintsExtension,
  type Extension,
  SubjectAlternativeNameExtension,
  X509CertificateGenerator,
} from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

interface Issuer {
  readonly subject: string;
  readonly privateKey: webcrypto.CryptoKey;
}

async function issue(subject: string, extensions: Extension[], issuer?: Issuer, validDays = 1) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const certificate = await X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    notBefore: new Date(Date.now() - 2 * DAY_MS),
    notAfter: new Date(Date.now() + validDays * DAY_MS),
    publicKey: keys.publicKey,
    signingKey: issuer?.privateKey ?? keys.privateKey,
    signingAlgorithm: ALGORITHM,
    extensions,
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }) as string;
  return { subject, privateKey: keys.privateKey, cert: `${certificate.toString("pem")}\n`, key };
}

/** A certificate authority that lasts a day. */
export async function newAuthority(name = "Test authority") {
  const authority = await issue(`CN=${name}`, [new BasicConstraintsExtension(true, undefined, true)]);
  const loopback = new SubjectAlternativeNameExtension([{ type: "ip", value: "127.0.0.1" }]);
  const pems = ({ cert, key }: { cert: string; key: string }) => ({ cert, key });
  return {
    ca: authority.cert,
    server: async (commonName = "broker") => pems(await issue(`CN=${commonName}`, [loopback], authority)),
    client: async (subject: string, validDays?: number) => pems(await issue(subject, [], authority, validDays)),
  };
}
