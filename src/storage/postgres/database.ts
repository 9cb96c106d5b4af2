import { Socket } from "node:net";
import pg from "pg";
import { cancelStatement } from "./cancel.ts";

const CONNECT_DEADLINE_MS = 3000;
const DEADLINE_MS = 5000;
/** A statement gets a millisecond more for each of these that it carries. */
const BYTES_PER_MS = 1000;

/** Classes of SQLSTATE that blame the statement or the data, so that trying again cannot help. */
const LASTING_FAULTS = /^(0A|21|22|23|3F|42|54|XX)/;

/** By default, the session of a client that vanished keeps its connection slot, and any fence it locked, for two hours. */
const END_WHEN_CLIENT_IS_GONE = `
  set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '5', false),
  set_config('tcp_keepalives_count', '4', false), set_config('tcp_user_timeout', '30000', false)`;

export interface DatabaseOptions {
  readonly url: string;
  /** Shown in `pg_stat_activity`, where other nodes look for it. */
  readonly applicationName: string;
  readonly connectionsMax: number;
  /** False for writes that may be lost, and that must not wait for a disk or a standby. */
  readonly isDurable: boolean;
}

export interface Statement {
  readonly text: string;
  readonly values?: unknown[];
  /** Has it prepared once for each connection. */
  readonly name?: string;
  readonly deadlineMs?: number;
}

export type Query = <Row extends object>(statement: Statement) => Promise<Row[]>;

/** Whether a statement that failed like this is worth trying again. If it was a write, it may have been committed. */
export function isPassing(error: unknown): boolean {
  return !(error instanceof pg.DatabaseError && LASTING_FAULTS.test(error.code ?? ""));
}

export function deadlineFor(bytes: number): number {
  return DEADLINE_MS + Math.ceil(bytes / BYTES_PER_MS);
}

/** Overrides whatever the server, the role or the URL has set, and checks the server anew: it may be another one. */
async function prepareSession(client: pg.ClientBase, { applicationName, isDurable }: DatabaseOptions): Promise<void> {
  const [server] = await run<{ fsync: string; standby: boolean }>(client, {
    text: `SELECT current_setting('fsync') AS fsync, pg_is_in_recovery() AS standby,
      set_config('application_name', $1, false), set_config('synchronous_commit', $2, false),
      set_config('client_min_messages', 'warning', false), set_config('bytea_output', 'hex', false),
      set_config('default_transaction_isolation', 'read committed', false), set_config('jit', 'off', false),
      set_config('statement_timeout', '0', false), set_config('lock_timeout', '2s', false),
      set_config('idle_in_transaction_session_timeout', '10s', false), ${END_WHEN_CLIENT_IS_GONE}`,
    values: [applicationName, isDurable ? "on" : "off"],
    deadlineMs: CONNECT_DEADLINE_MS,
  });
  if (server?.standby) throw new Error("the server is a standby, and Leveret needs the primary");
  if (server?.fsync !== "on") throw new Error("the server has fsync off, so a power cut would lose confirmed messages");
}

async function run<Row extends object>(client: pg.ClientBase, statement: Statement): Promise<Row[]> {
  const { deadlineMs = DEADLINE_MS, ...query } = statement;
  // A commit whose wait for the standby is cancelled reports success, with nothing but a warning to tell.
  let warning: string | undefined;
  const onNotice = ({ message }: { message: string | undefined }): void => {
    warning = message ?? "";
  };
  // The deadline is kept here, because `statement_timeout` does not end that wait.
  const { stream } = (client as pg.Client).connection;
  const timer = setTimeout(() => {
    // A session that waits for the standby does not notice that its client has gone, and would keep its slot.
    cancelStatement(client);
    stream.destroy(new Error(`no answer within ${deadlineMs} ms`));
  }, deadlineMs);
  client.on("notice", onNotice);
  try {
    const { rows } = await client.query(query);
    if (warning !== undefined) throw new Error(`PostgreSQL warned: ${warning}`);
    return rows;
  } finally {
    clearTimeout(timer);
    client.off("notice", onNotice);
  }
}

/** A pool of connections to the primary. Nothing waits without end, and success means that the standby has it too. */
export class Database {
  readonly #pool: pg.Pool;
  readonly #sockets = new Set<Socket>();

  constructor(options: DatabaseOptions) {
    // Results stay in text form: pg's binary mode corrupts bytea. Buffers are sent in binary either way.
    this.#pool = new pg.Pool({
      connectionString: options.url,
      max: options.connectionsMax,
      connectionTimeoutMillis: CONNECT_DEADLINE_MS,
      stream: () => this.#newSocket(),
      onConnect: (client) => {
        client.on("error", () => {}); // The statement in progress is rejected with it.
        return prepareSession(client, options);
      },
    });
    this.#pool.on("error", () => {}); // An idle connection broke, and the pool has dropped it.
  }

  /** Runs one statement as its own transaction. */
  readonly query: Query = (statement) => this.#withClient((client) => run(client, statement));

  /** Locks are held while this process thinks, so it is for rare and short work only. */
  transaction<Result>(work: (query: Query) => Promise<Result>): Promise<Result> {
    return this.#withClient(async (client) => {
      await run(client, { text: "BEGIN" });
      const result = await work((statement) => run(client, statement));
      await run(client, { text: "COMMIT" });
      return result;
    });
  }

  /** Statements in progress are rejected. */
  async close(): Promise<void> {
    const ended = this.#pool.end();
    for (const socket of this.#sockets) socket.destroy();
    await ended;
  }

  #newSocket(): Socket {
    const socket = new Socket();
    this.#sockets.add(socket);
    return socket.on("close", () => this.#sockets.delete(socket));
  }

  async #withClient<Result>(work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect();
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls back, and the next one may reach a new primary.
      client.release(true);
      throw error;
    }
  }
}
