import { KeyObject, webcrypto } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { BasicConstraintsExtension, SubjectAlternativeNameExtension, X509CertificateGenerator } from "@peculiar/x509";
import { tempFolder } from "../support/child-broker.ts";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

async function issue(subject, extensions, issuer?, validDays = 1) {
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

/** A certificate authority made for one test. */
export async function newAuthority(name = "Test authority") {
  const authority = await issue(`CN=${name}`, [new BasicConstraintsExtension(true, undefined, true)]);
  const loopback = new SubjectAlternativeNameExtension([{ type: "ip", value: "127.0.0.1" }]);
  const pems = ({ cert, key }) => ({ cert, key });
  return {
    ca: authority.cert,
    server: async (commonName = "broker") => pems(await issue(`CN=${commonName}`, [loopback], authority)),
    client: async (subject: string, validDays?: number) => pems(await issue(subject, [], authority, validDays)),
  };
}

/** Writes each text to a file of that name, and returns the paths. */
export function writePems<Name extends string>(pems: Record<Name, string>, folder = tempFolder()) {
  const paths = Object.entries<string>(pems).map(([name, pem]) => {
    writeFileSync(join(folder, `${name}.pem`), pem);
    return [name, join(folder, `${name}.pem`)];
  });
  return Object.fromEntries(paths) as Record<Name, string>;
}
