import { createServer, type Server } from "node:http";
import { answerHealth } from "../protocols/http/health-server.ts";
import type { ServerContext } from "./context.ts";
import { listen, type Ports } from "./listen.ts";
import type { RunningShard } from "./start-shard.ts";
import type { Tls } from "./tls.ts";

/** Opens the HTTP and HTTPS ports that the settings ask for. Both serve the same. */
export async function listenForHttp(context: ServerContext, tls: Tls | undefined, shard: RunningShard): Promise<Ports> {
  const { settings, lifecycle } = context;
  const onRequest = answerHealth(() => shard.alarms.reason);

  const serve = (server: Server, purpose: string, port: number): Promise<number> => {
    server.on("request", onRequest);
    lifecycle.onStop(() => server.closeAllConnections());
    return listen(context, server, purpose, port);
  };

  const plainPort = settings.tls.only ? undefined : settings.httpPort;
  const securePort = settings.tls.httpPort;
  return {
    plain: plainPort === undefined ? undefined : await serve(createServer(), "HTTP", plainPort),
    secure: securePort === undefined ? undefined : tls && (await serve(tls.createHttpServer(), "HTTPS", securePort)),
  };
}
