import { Directory } from "../../broker/access/directory.ts";
import type { Logger } from "../../broker/logger.ts";
import type { Service } from "../../cluster/holding.ts";
import type { Member } from "../../cluster/member.ts";
import type { Database } from "../../storage/postgres/database.ts";
import { PostgresDirectory } from "../../storage/postgres/postgres-directory.ts";
import { SYSTEM_CLOCK } from "../system-clock.ts";

const HALF_MIGRATED = `SELECT FROM leveret.cluster
  WHERE directory_version IS NULL AND EXISTS (SELECT FROM leveret.shards)`;

export interface SharedDirectory {
  readonly directory: Directory;
  /** From now on, reloads whenever the member's view shows another version. */
  follow(member: Member<Service>): void;
}

export async function openSharedDirectory(database: Database, logger: Logger): Promise<SharedDirectory> {
  // `leveret migrate` writes the directory last.
  if ((await database.query({ text: HALF_MIGRATED })).length > 0) {
    throw new Error("`leveret migrate` has not finished with this database; wait for it, or run it again");
  }
  const store = new PostgresDirectory(database);
  const directory = await Directory.open({ store, clock: SYSTEM_CLOCK, logger });
  let isRefreshing = false;
  const refresh = async (): Promise<void> => {
    isRefreshing = true;
    await directory.refresh().catch((error) => logger.warn({ reason: error.message }, "cannot reload the directory"));
    isRefreshing = false;
  };
  return {
    directory,
    follow(member) {
      member.watch(() => {
        if (member.isInTouch && member.view.directoryVersion !== store.version && !isRefreshing) void refresh();
      });
    },
  };
}
