import { UnservedError } from "../../broker/cluster.ts";
import { AmqpError } from "../../message/errors.ts";

/** A refusal, answered as RabbitMQ does: `{ error, reason }`. */
export class HttpError extends Error {
  readonly status: number;
  readonly error: string;

  constructor(status: number, error: string, reason: string) {
    super(reason);
    this.status = status;
    this.error = error;
  }
}

export function badRequest(reason: string): HttpError {
  return new HttpError(400, "bad_request", reason);
}

/** RabbitMQ answers 401 both to a stranger and to a user who may not do this. */
export function notAuthorised(reason: string): HttpError {
  return new HttpError(401, "not_authorised", reason);
}

/** The console tells this from `notAuthorised` by the spelling, which is RabbitMQ's. */
export function notLoggedIn(): HttpError {
  return new HttpError(401, "not_authorized", "Not_Authorized");
}

export function notFound(): HttpError {
  return new HttpError(404, "Object Not Found", "Not Found");
}

/** What RabbitMQ says in place of `notFound` to a request that would have acted in or on the thing. */
export function missing(kind: "vhost" | "exchange" | "queue"): HttpError {
  return new HttpError(404, "not_found", `${kind}_not_found`);
}

export function unavailable(reason: string): HttpError {
  return new HttpError(503, "service_unavailable", reason);
}

export function found<Thing>(thing: Thing | undefined): Thing {
  if (thing === undefined) throw notFound();
  return thing;
}

/** Undefined for an error that is a bug. */
export function refusalOf(error: unknown): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (error instanceof UnservedError) return unavailable(error.message);
  if (!(error instanceof AmqpError)) return undefined;
  if (error.reply.code === 404) return new HttpError(404, "not_found", error.detail);
  return error.reply.code === 403 || error.reply.code === 530 ? notAuthorised(error.detail) : badRequest(error.detail);
}
