import { connect } from "node:net";
import type pg from "pg";

const CANCEL_REQUEST = { bytes: 16, code: 80877102 } as const;
const DEADLINE_MS = 3000;

/** What `pg` keeps of a session, and leaves out of its types. */
interface Session extends pg.Client {
  readonly processID: number;
  readonly secretKey: number;
}

/**
 * Asks the server to end what a session is doing, by a request that takes no connection slot and has no answer.
 * The client's own `cancel` has no deadline, and throws where nothing can catch it if the server is out of reach.
 */
export function cancelStatement(client: pg.ClientBase): void {
  const { host, port, processID, secretKey } = client as Session;
  const request = Buffer.alloc(CANCEL_REQUEST.bytes);
  for (const [index, word] of [CANCEL_REQUEST.bytes, CANCEL_REQUEST.code, processID, secretKey].entries()) {
    request.writeInt32BE(word, 4 * index);
  }
  const socket = host.startsWith("/") ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host);
  socket.on("error", () => {}).setTimeout(DEADLINE_MS, () => socket.destroy());
  socket.unref().resume().write(request);
}
