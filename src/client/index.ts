import { type Connect, connectOn } from "./connection.ts";
import { NODE } from "./node-platform.ts";

export * from "./exports.ts";

/**
 * Connects to a broker, or to the first of several that answers. The URL is `scheme://user:password@host:port/vhost`,
 * where the scheme is `leveret` or `amqp`, `leverets` or `amqps` for TLS, or `ws` or `wss` for the HTTP port.
 * @example
 * await using connection = await connect("leveret://guest:guest@127.0.0.1:5672/");
 * const channel = await connection.createChannel();
 */
export const connect: Connect = connectOn(NODE);
