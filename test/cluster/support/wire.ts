import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** The network between one node and the database, which a test can cut, or lead to another server. */
export async function wireTo(databaseUrl: string) {
  const sockets = new Set<Socket>();
  const state = { port: Number(new URL(databaseUrl).port), dropsRequests: false, dropsAnswers: false };
  const carry = (from: Socket, to: Socket, isDropped: () => boolean) => {
    sockets.add(from);
    from.on("data", (bytes) => isDropped() || to.write(bytes));
    from.on("error", () => {});
    from.on("close", () => {
      sockets.delete(from);
      to.destroy();
    });
  };
  const server = createServer({ noDelay: true }, (node) => {
    const database = connect({ port: state.port, host: "127.0.0.1", noDelay: true });
    carry(node, database, () => state.dropsRequests);
    carry(database, node, () => state.dropsAnswers);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  /** Connections that have lost bytes are of no more use, so all are broken. */
  const mend = (port = state.port) => {
    Object.assign(state, { port, dropsRequests: false, dropsAnswers: false });
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    server.close();
    mend();
  });
  const url = new URL(databaseUrl);
  url.port = String((server.address() as AddressInfo).port);
  return {
    url: url.href,
    mend,
    /** Silently, as a firewall does. */
    cut: () => void Object.assign(state, { dropsRequests: true, dropsAnswers: true }),
    dropAnswers: () => void Object.assign(state, { dropsAnswers: true }),
  };
}
