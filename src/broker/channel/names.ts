import { randomBytes } from "node:crypto";
import { AmqpError } from "../../message/errors.ts";

export function generateName(prefix: string): string {
  return prefix + randomBytes(16).toString("base64url");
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
