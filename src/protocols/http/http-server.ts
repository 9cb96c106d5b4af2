import type { IncomingMessage, RequestListener, Server, ServerResponse } from "node:http";
import type { ManagedNode } from "./managed-node.ts";

export interface HttpOptions {
  /** Origins, such as `https://ops.example.com`, whose pages may use the API, and under whose names it may be reached. */
  readonly allowedOrigins: readonly string[];
}

/** Longer than a load balancer's usual minute, or it would send requests down connections that are being closed. */
const KEEP_ALIVE_MS = 75_000;

/** Answers `/health` by itself, and loads the rest of the API when it is first asked for. */
export class HttpServer {
  readonly #node: ManagedNode;
  readonly #options: HttpOptions;
  #app: Promise<RequestListener> | undefined;

  constructor(node: ManagedNode, options: HttpOptions) {
    this.#node = node;
    this.#options = options;
  }

  /** Takes the requests of an HTTP or HTTPS server. */
  serve(server: Server): void {
    server.keepAliveTimeout = KEEP_ALIVE_MS;
    server.on("request", (request, response) => {
      if (request.url?.split("?")[0] === "/health") this.#answerHealth(response);
      else void this.#pass(request, response);
    });
  }

  /** A node of a cluster calls it at the start, since other nodes may be the first to ask. */
  load(): Promise<RequestListener> {
    this.#app ??= import("./app.ts").then(({ createApp }) => createApp(this.#node, this.#options));
    return this.#app;
  }

  #answerHealth(response: ServerResponse): void {
    const reason = this.#node.alarm;
    const body = reason === undefined ? { status: "ok" } : { status: "failed", reason };
    response.writeHead(reason === undefined ? 200 : 503, { "content-type": "application/json" });
    response.end(JSON.stringify(body));
  }

  async #pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      await (await this.load())(request, response);
    } catch (error) {
      this.#node.logger.error({ err: error }, "cannot serve an HTTP request");
      response.destroy();
    }
  }
}
