import type { Credentials } from "../../broker/access/authenticator.ts";
import { Block, type ByteString, toText } from "../../message/block.ts";
import { ByteReader } from "../../message/byte-reader.ts";
import { ByteWriter } from "../../message/byte-writer.ts";
import { readTable } from "../../message/field-table.ts";
import { stringOf } from "../../message/field-value.ts";

type Pair = readonly [username: ByteString | undefined, password: ByteString | undefined];

/** An identity to act as may come first, but it must be the user's own. */
function plain(response: ByteString): Pair {
  const [actAs, username, password, ...extra] = response.split("\0");
  return extra.length === 0 && (actAs === "" || actAs === username) ? [username, password] : [undefined, undefined];
}

/** A field table without the size that usually leads one. */
function amqplain(response: ByteString): Pair {
  const sized = new ByteWriter();
  sized.longString(response);
  const table = readTable(new ByteReader(new Block(sized.written())));
  return [stringOf(table.get("LOGIN")), stringOf(table.get("PASSWORD"))];
}

/** The client is whom its certificate names, whatever it responds. */
export const EXTERNAL = "EXTERNAL";

const BY_PASSWORD = new Map([
  ["PLAIN", plain],
  ["AMQPLAIN", amqplain],
]);

export function mechanismsFor(hasCertificate: boolean): string[] {
  return [...BY_PASSWORD.keys(), ...(hasCertificate ? [EXTERNAL] : [])];
}

/** Undefined if the response does not hold a name and a password. */
export function readCredentials(mechanism: string, response: ByteString): Credentials | undefined {
  const [username, password] = BY_PASSWORD.get(mechanism)?.(response) ?? [];
  if (username === undefined || password === undefined) return undefined;
  return { username: toText(username), password: Buffer.from(password, "latin1") };
}
