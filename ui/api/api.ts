const READ_TIMEOUT_MS = 15_000;
/** What a proxy answers when the broker behind it is down. */
const GATEWAY_STATUSES = [502, 504];

/** Status 0 means that no answer came. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

function refusalOf(response: Response, text: string): ApiError {
  const body: { reason?: string } = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : {};
  // RabbitMQ's wording for these two, which the API keeps, tells a person little.
  if (body.reason === "Not_Authorized") return new ApiError(401, "The user name or the password is wrong.");
  if (body.reason === "Not Found") return new ApiError(404, "It does not exist, or something that it names does not.");
  return new ApiError(response.status, body.reason ?? `The broker answered with status ${response.status}.`);
}

function ifMissing<Value>(value: Value): (error: ApiError) => Value {
  return (error) => {
    if (error.status === 404) return value;
    throw error;
  };
}

type ApiEvent = "reached" | "unreachable" | "unauthorised" | "changed";

/** The HTTP API. Its events tell the rest of the console how the latest request went. */
export class Api {
  readonly #events = new EventTarget();

  /** Returns a function that stops listening. */
  on(event: ApiEvent, listener: () => void): () => void {
    this.#events.addEventListener(event, listener);
    return () => this.#events.removeEventListener(event, listener);
  }

  /** Asks without changing anything. A question with a body is posted. */
  read<Answer>(path: string, body?: unknown, calledOff?: AbortSignal): Promise<Answer> {
    const signal = AbortSignal.any([AbortSignal.timeout(READ_TIMEOUT_MS), ...(calledOff ? [calledOff] : [])]);
    return this.#request(body === undefined ? "GET" : "POST", path, body, signal);
  }

  /** Makes a change, after which everything on the page is read again. A file is sent as it is. */
  async change<Answer>(method: "PUT" | "POST" | "PATCH" | "DELETE", path: string, body?: unknown): Promise<Answer> {
    const answer = await this.#request<Answer>(method, path, body);
    this.#emit("changed");
    return answer;
  }

  /** For a new thing, which the API would otherwise accept silently, or overwrite, if its name were taken. */
  async create(path: string, body: unknown): Promise<void> {
    const isTaken = await this.read(path).then(() => true, ifMissing(false));
    if (isTaken) throw new Error("That name is taken.");
    await this.change("PUT", path, body);
  }

  /** Returns how many of them were still there. */
  async deleteEach(paths: readonly string[]): Promise<number> {
    let count = 0;
    try {
      for (const path of paths) count += await this.#request("DELETE", path).then(() => 1, ifMissing(0));
    } finally {
      this.#emit("changed");
    }
    return count;
  }

  async #request<Answer>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<Answer> {
    // A browser resolves these as folders, however they are escaped, and the request would reach something else.
    if (/\/\.\.?(\/|\?|$)/.test(path)) throw new ApiError(400, "A browser cannot address a name that is “.” or “..”.");
    const response = await fetch(`api/${path}`, {
      method,
      signal,
      cache: "no-store",
      headers: { "content-type": "application/json", "x-requested-with": "leveret-console" },
      body: body instanceof Blob ? body : JSON.stringify(body),
    }).catch(() => undefined);
    const text = await response?.text().catch(() => undefined);
    if (response === undefined || text === undefined || GATEWAY_STATUSES.includes(response.status)) {
      if (signal?.reason?.name !== "AbortError") this.#emit("unreachable");
      throw new ApiError(0, "The broker did not answer.");
    }
    this.#emit("reached");
    if (response.status === 401) this.#emit("unauthorised");
    if (!response.ok) throw refusalOf(response, text);
    return text === "" ? (undefined as Answer) : JSON.parse(text);
  }

  #emit(event: ApiEvent): void {
    this.#events.dispatchEvent(new Event(event));
  }
}
