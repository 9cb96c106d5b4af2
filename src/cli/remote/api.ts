import { request as httpRequest, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { CommandError, Exit } from "../exit.ts";
import { refused, unreachable, unreachableBy } from "./failures.ts";
import type { Place } from "./place.ts";
import type { Target } from "./target.ts";

type Method = "GET" | "PUT" | "POST" | "PATCH" | "DELETE";

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** An answer that says no. */
class Refusal extends CommandError {
  readonly status: number;

  constructor(status: number, exitCode: number, message: string) {
    super(exitCode, message);
    this.status = status;
  }
}

/** A client of the management API. What goes wrong becomes a `CommandError` that says why. */
export class Api {
  readonly target: Target;

  constructor(target: Target) {
    this.target = target;
  }

  get<Answer>(place: Place): Promise<Answer> {
    return this.send("GET", place);
  }

  /** Resolves to undefined if the request is refused with one of these HTTP statuses. */
  async unless<Answer>(statuses: readonly number[], request: Promise<Answer>): Promise<Answer | undefined> {
    try {
      return await request;
    } catch (error) {
      if (error instanceof Refusal && statuses.includes(error.status)) return undefined;
      throw error;
    }
  }

  async send<Answer = undefined>(method: Method, place: Place, body?: object): Promise<Answer> {
    const answer = await text(await this.stream(method, place, body));
    const value = parseJson(answer);
    if (value === undefined && (answer !== "" || method === "GET"))
      throw unreachable(this.target, "its answer is not JSON");
    return value as Answer;
  }

  /** Resolves once a successful answer has begun. A body of bytes is sent as it is, and any other as JSON. */
  async stream(method: Method, place: Place, body?: object): Promise<AsyncIterable<Buffer>> {
    const response = await this.#request(method, place, body);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return this.#bodyOf(response);
    const { reason } = (parseJson(await text(this.#bodyOf(response))) ?? {}) as { reason?: unknown };
    throw this.#refusal(status, typeof reason === "string" ? reason : `HTTP ${status}`, place);
  }

  async *#bodyOf(response: IncomingMessage): AsyncIterable<Buffer> {
    try {
      yield* response;
    } catch (error) {
      throw unreachable(this.target, `its answer broke off (${(error as Error).message})`);
    }
  }

  async #request(method: Method, { path }: Place, body: object | undefined): Promise<IncomingMessage> {
    const { url, user, password, tls, timeoutMs } = this.target;
    const request = url.protocol === "https:" ? (await import("node:https")).request : httpRequest;
    const options = {
      ...tls,
      method,
      path: `${url.pathname.replace(/\/$/, "")}/${path}`,
      auth: `${user}:${password}`,
      headers: body ? { "content-type": "application/json" } : {},
      timeout: timeoutMs,
    };
    return new Promise((resolve, reject) => {
      const sent = request(url, options, resolve);
      sent.on("timeout", () => sent.destroy(new Error(`it was silent for ${timeoutMs} ms (see --timeout)`)));
      sent.on("error", (error) => reject(unreachableBy(this.target, error)));
      sent.end(body instanceof Uint8Array ? body : JSON.stringify(body));
    });
  }

  #refusal(status: number, reason: string, place: Place): CommandError {
    if (status === 404) {
      return new Refusal(status, Exit.notFound, reason === "Not Found" ? `there is no ${place.label}` : reason);
    }
    if (status !== 401 && status !== 403) return new Refusal(status, Exit.failed, reason);
    const why = reason === "Not_Authorized" ? "the login failed. Check --user and --password" : reason;
    return new Refusal(status, Exit.refused, refused(this.target, why).message);
  }
}
