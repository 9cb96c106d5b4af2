import { createServer, type Server } from "node:http";
import { HttpServer } from "../protocols/http/http-server.ts";
import type { Listener } from "../protocols/http/managed-node.ts";
import { serveWebSockets, WebSocketAwareRequest } from "../protocols/websocket/upgrade.ts";
import type { ServerContext } from "./context.ts";
import { listen, type Ports } from "./listen.ts";
import { LocalNode } from "./local-node.ts";
import type { Serving } from "./serving.ts";
import type { Tls } from "./tls.ts";

const HTTP_OPTIONS = { IncomingMessage: WebSocketAwareRequest };

function listenersOf(host: string, { plain, secure }: Ports, plainName: string, secureName: string): Listener[] {
  return [
    ...(plain === undefined ? [] : [{ protocol: plainName, host, port: plain, isTls: false }]),
    ...(secure === undefined ? [] : [{ protocol: secureName, host, port: secure, isTls: true }]),
  ];
}

/** Opens the HTTP and HTTPS ports that the settings ask for. Both serve the same. */
export async function listenForHttp(
  context: ServerContext,
  tls: Tls | undefined,
  serving: Serving,
  clientPorts: Ports,
): Promise<Ports> {
  const { settings, lifecycle } = context;
  const node = new LocalNode(context, serving, tls);
  const api = new HttpServer(node, settings);
  if (node.cluster) await api.load();

  const serve = (server: Server, purpose: string, port: number): Promise<number> => {
    api.serve(server);
    serveWebSockets(server, {
      allowedOrigins: settings.allowedOrigins,
      messageBytes: settings.limits.messageBytes,
      accept: serving.accept,
      onError: (error) => context.logger.error({ err: error }, "cannot serve a WebSocket"),
    });
    lifecycle.onStop(() => server.closeAllConnections());
    return listen(context, server, purpose, port);
  };

  const plainPort = settings.tls.only ? undefined : settings.httpPort;
  const securePort = settings.tls.httpPort;
  const ports = {
    plain: plainPort === undefined ? undefined : await serve(createServer(HTTP_OPTIONS), "HTTP", plainPort),
    secure:
      securePort === undefined
        ? undefined
        : tls && (await serve(tls.createHttpServer(HTTP_OPTIONS), "HTTPS", securePort)),
  };
  node.listeners.push(
    ...listenersOf(settings.host, clientPorts, "amqp", "amqp/ssl"),
    ...listenersOf(settings.host, ports, "http", "https"),
  );
  return ports;
}
