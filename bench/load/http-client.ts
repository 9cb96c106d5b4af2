import { Agent, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import type { Target } from "../row.ts";

/** Calls a broker's management API over connections that it keeps open. */
export class HttpClient {
  /** The target's virtual host, as a path has it. */
  readonly vhost: string;
  readonly #baseUrl: string;
  readonly #agent = new Agent({ keepAlive: true });

  constructor({ url, httpUrl }: Target) {
    this.vhost = new URL(url).pathname.slice(1) || "%2F";
    this.#baseUrl = httpUrl;
  }

  /** Posts the body if there is one. Throws unless it succeeds. */
  async text(path: string, body?: object): Promise<string> {
    const method = body ? "POST" : "GET";
    const options = { method, agent: this.#agent, headers: { "content-type": "application/json" } };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.#baseUrl + path, options, resolve)
        .on("error", reject)
        .end(JSON.stringify(body));
    });
    const answer = await text(response);
    if (response.statusCode !== 200 && response.statusCode !== 204)
      throw new Error(`${method} ${path} got ${response.statusCode}: ${answer}`);
    return answer;
  }

  async json<Answer>(path: string, body?: object): Promise<Answer> {
    return JSON.parse(await this.text(path, body));
  }

  close(): void {
    this.#agent.destroy();
  }
}
