import type { AmqpError } from "../../message/errors.ts";
import { Code } from "./wire/codes.ts";
import type { pb } from "./wire/frames.ts";

type Refusal = pb.Refusal.$Properties;

export const NO_ROUTE: Refusal = { code: Code.noRoute, text: "NO_ROUTE - the message reached no queue" };
export const QUEUE_FULL: Refusal = { code: Code.queueFull, text: "RESOURCE_ERROR - a full queue refused the message" };

export function refusalOf(error: AmqpError): Refusal {
  return { code: error.reply.code, text: error.message };
}

/** Messages that fail one after another for the same reason share an entry. */
export function addFailure(failures: pb.PublishFailure.$Properties[], index: number, error: Refusal): void {
  const last = failures.at(-1);
  if (last?.indexes && last.error?.text === error.text) last.indexes.push(index);
  else failures.push({ indexes: [index], error });
}
