import { randomBytes } from "node:crypto";
import { AmqpError } from "../../message/errors.ts";
import { DIRECT_REPLY_QUEUE } from "../../message/properties.ts";

export function generateName(prefix: string): string {
  return prefix + randomBytes(16).toString("base64url");
}

/** In RabbitMQ's shape: two parts in base64, of which it uses the first for a node. */
export function generateReplyName(): string {
  return `${DIRECT_REPLY_QUEUE}.${btoa("leveret")}.${randomBytes(16).toString("base64")}`;
}

/** RabbitMQ drops line ends from the names of things it declares, binds or deletes. */
export function withoutLineEnds(name: string): string {
  return name.replace(/[\r\n]/g, "");
}

export function assertNotReserved(kind: "queue" | "exchange", name: string): void {
  if (!name.startsWith("amq.")) return;
  throw new AmqpError("ACCESS_REFUSED", `${kind} name '${name}' contains reserved prefix 'amq.*'`);
}

export function assertNotDefaultExchange(name: string): void {
  if (name === "") throw new AmqpError("ACCESS_REFUSED", "operation not permitted on the default exchange");
}
