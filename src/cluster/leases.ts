import type { Database } from "../storage/postgres/database.ts";

/** How long a node may be silent before others take its shards. */
export const LEASE_MS = 3000;
const RENEW_DEADLINE_MS = 2000;

export interface NodeView {
  readonly id: string;
  readonly address: string;
  /** Its lease is running, by the database's clock. */
  readonly isLive: boolean;
  readonly isLeaving: boolean;
}

export interface ShardView {
  readonly id: number;
  /** A node's id. Null once it was released. */
  readonly holder: string | null;
  /** Null if it was never claimed. */
  readonly tenure: string | null;
}

/** The cluster at one moment, as the database has it. */
export interface View {
  readonly nodes: readonly NodeView[];
  readonly shards: readonly ShardView[];
  readonly directoryVersion: string | null;
  /** Commits wait for a synchronous standby. */
  readonly hasStandby: boolean;
}

const NODES = `SELECT id, address, expires_at > clock_timestamp() AS "isLive", is_leaving AS "isLeaving"
  FROM leveret.nodes`;

// A statement does not see its own writes, so the node's own row comes from the parameters.
const RENEW = `
  WITH renewed AS (
    INSERT INTO leveret.nodes VALUES ($1, $2, $3, clock_timestamp() + interval '${LEASE_MS} milliseconds')
    ON CONFLICT (id) DO UPDATE SET is_leaving = $3, expires_at = excluded.expires_at)
  SELECT directory_version AS "directoryVersion", current_setting('synchronous_standby_names') <> '' AS "hasStandby",
    (SELECT json_agg(node ORDER BY address, id)
      FROM (${NODES} WHERE id <> $1 UNION ALL SELECT $1, $2, true, $3) AS node) AS nodes,
    (SELECT coalesce(json_agg(shards ORDER BY id), '[]') FROM leveret.shards) AS shards
  FROM leveret.cluster`;

/** How a node's sessions are known in the database. */
export function applicationNameOf(nodeId: string): string {
  return `leveret ${nodeId}`;
}

/** One node's lease. It decides when a shard is taken over; what makes that safe is the shard's fence. */
export class Lease {
  readonly nodeId: string;
  readonly address: string;
  readonly #database: Database;

  constructor(database: Database, nodeId: string, address: string) {
    this.#database = database;
    this.nodeId = nodeId;
    this.address = address;
  }

  /** Forgets dead nodes that had this address or have been gone for long. Resolves to whether a live one has it. */
  async isAddressTaken(): Promise<boolean> {
    const namesakes = await this.#database.query<NodeView>({
      text: `WITH gone AS (DELETE FROM leveret.nodes
               WHERE expires_at < now() - CASE address WHEN $1 THEN interval '0' ELSE interval '1 hour' END)
             SELECT FROM leveret.nodes WHERE address = $1 AND expires_at >= now()`,
      values: [this.address],
    });
    return namesakes.length > 0;
  }

  async renew(isLeaving: boolean): Promise<View> {
    const values = [this.nodeId, this.address, isLeaving];
    const [view] = await this.#database.query({ name: "renew", text: RENEW, values, deadlineMs: RENEW_DEADLINE_MS });
    return view as View;
  }

  async end(): Promise<void> {
    const text = "DELETE FROM leveret.nodes WHERE id = $1";
    await this.#database.query({ text, values: [this.nodeId], deadlineMs: RENEW_DEADLINE_MS });
  }
}

/** Ends the writes of a node whose lease is over. One that froze in the middle of a write still has the fence locked. */
export async function endWritesOf(database: Database, nodeId: string): Promise<void> {
  await database.query({
    text: `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE application_name = $1 AND usename = current_user AND backend_xid IS NOT NULL`,
    values: [applicationNameOf(nodeId)],
  });
}
