import type { Answers, Cluster, Topic } from "../../../broker/cluster.ts";
import { type Call, type Route, responseOf } from "../route.ts";
import { type Errand, errandOf, nameOf, type Outcome, relay, runErrand } from "./errands.ts";
import { GATHERINGS } from "./gatherings.ts";
import { changed } from "./survey.ts";

/** Enough for a hand-over. After that, lists go without the virtual hosts that are down. */
const RETRY_DELAYS_MS = [100, 200, 400, 800];

/** These name a virtual host, but need only the directory, which every node has, even while that one is down. */
const DIRECTORY_ROUTES = [
  /^\w+ \/api\/((topic-)?permissions|(operator-)?policies|vhost-limits|parameters)\//,
  /^GET \/api\/vhosts\/:vhost\/(topic-)?permissions$/,
  /^(PUT|POST|DELETE) \/api\/(vhosts|definitions)\//,
];

/** Makes any node's API answer for the whole cluster: by itself, through a virtual host's owner, or through all. */
export class ClusterApi {
  readonly #cluster: Cluster;
  readonly #errands: Topic<Errand, Outcome>;

  constructor(cluster: Cluster, routes: readonly Route[], here: Pick<Call, "node" | "cookies">) {
    const byName = new Map(routes.map((route) => [nameOf(route), route]));
    this.#cluster = cluster;
    this.#errands = cluster.offer("api", (errand: Errand) =>
      runErrand(byName.get(errand.route) as Route, errand, here),
    );
  }

  async answer(route: Route, call: Call): Promise<Response> {
    const name = nameOf(route);
    const gather = GATHERINGS[name];
    if (gather) {
      const askAll = (changes = {}): Promise<Answers<Outcome>> => this.#askAll(route, changed(call, changes));
      return responseOf(await gather({ call, cluster: this.#cluster, askAll }));
    }
    const { vhost: vhostName } = call.params as { vhost?: string };
    const needsOwner = vhostName !== undefined && !DIRECTORY_ROUTES.some((pattern) => pattern.test(name));
    const vhost = needsOwner && call.node.directory.records.get("vhost", vhostName);
    if (vhost) return relay(await this.#errands.askOwner(vhost, errandOf(route, call)));

    const response = responseOf(await route.handle(call));
    // Whoever has made a user may log in as that user on any node next.
    if (route.method !== "GET") await this.#cluster.spreadDirectory();
    return response;
  }

  async #askAll(route: Route, call: Call): Promise<Answers<Outcome>> {
    const errand = errandOf(route, call);
    let answers = await this.#errands.askAll(errand);
    for (const delayMs of route.method === "GET" ? RETRY_DELAYS_MS : []) {
      if (answers.unserved.length === 0) break;
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      answers = await this.#errands.askAll(errand);
    }
    return answers;
  }
}
