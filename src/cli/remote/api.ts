import { request as httpRequest, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { CommandError, Exit } from "../exit.ts";
import type { Place } from "./place.ts";
import type { Target } from "./target.ts";

type Method = "GET" | "PUT" | "POST" | "PATCH" | "DELETE";

const UNREACHABLE: Readonly<Record<string, string>> = {
  ECONNREFUSED: "nothing listens there. Start a broker with 'leveret serve', or name another with --url",
  ENOTFOUND: "the host name is unknown",
  HPE_INVALID_CONSTANT: "what answers is not HTTP. Give the HTTP port, not the AMQP one",
};

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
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

  /** Resolves to undefined if the request fails in the way that this exit code stands for. */
  async unless<Answer>(exitCode: number, request: Promise<Answer>): Promise<Answer | undefined> {
    try {
      return await request;
    } catch (error) {
      if (error instanceof CommandError && error.exitCode === exitCode) return undefined;
      throw error;
    }
  }

  async send<Answer = undefined>(method: Method, place: Place, body?: object): Promise<Answer> {
    const answer = await this.read(await this.open(method, place, body));
    const value = parseJson(answer);
    if (value === undefined && (answer !== "" || method === "GET")) throw this.#unreachable("its answer is not JSON");
    return value as Answer;
  }

  /** Resolves once a successful answer has begun. A body of bytes is sent as it is, and any other as JSON. */
  async open(method: Method, place: Place, body?: object): Promise<IncomingMessage> {
    const response = await this.#request(method, place, body);
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return response;
    const { reason } = (parseJson(await this.read(response)) ?? {}) as { reason?: unknown };
    throw this.#refusal(status, typeof reason === "string" ? reason : `HTTP ${status}`, place);
  }

  read(response: IncomingMessage): Promise<string> {
    return text(response).catch((error) =>
      Promise.reject(this.#unreachable(`its answer broke off (${error.message})`)),
    );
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
      sent.on("error", ({ code = "", message }: NodeJS.ErrnoException) =>
        reject(this.#unreachable(UNREACHABLE[code] ?? message)),
      );
      sent.end(body instanceof Uint8Array ? body : JSON.stringify(body));
    });
  }

  #unreachable(why: string): CommandError {
    return new CommandError(Exit.unreachable, `cannot reach a broker at ${this.target.url.origin}: ${why}`);
  }

  #refusal(status: number, reason: string, place: Place): CommandError {
    const { user } = this.target;
    if (status === 404) {
      return new CommandError(Exit.notFound, reason === "Not Found" ? `there is no ${place.label}` : reason);
    }
    if (status !== 401 && status !== 403) return new CommandError(Exit.failed, reason);
    const why = reason === "Not_Authorized" ? "the login failed. Check --user and --password" : reason;
    return new CommandError(Exit.refused, `the broker refused user '${user}': ${why}`);
  }
}
