import { Directory } from "../../broker/access/directory.ts";
import type { Logger } from "../../broker/logger.ts";
import type { DirectoryCopy } from "../../cluster/desk.ts";
import type { Service } from "../../cluster/holding.ts";
import type { Member } from "../../cluster/member.ts";
import type { Database } from "../../storage/postgres/database.ts";
import { PostgresDirectory } from "../../storage/postgres/postgres-directory.ts";
import { SYSTEM_CLOCK } from "../system-clock.ts";

const HALF_MIGRATED = `SELECT FROM leveret.cluster
  WHERE directory_version IS NULL AND EXISTS (SELECT FROM leveret.shards)`;

/** This node's copy of the directory that all nodes share. */
export class SharedDirectory implements DirectoryCopy {
  readonly directory: Directory;
  readonly #store: PostgresDirectory;
  readonly #logger: Logger;
  /** The store has its new version a moment before the directory has the changes. */
  #reloading: Promise<void> | undefined;

  private constructor(directory: Directory, store: PostgresDirectory, logger: Logger) {
    this.directory = directory;
    this.#store = store;
    this.#logger = logger;
  }

  static async open(database: Database, logger: Logger): Promise<SharedDirectory> {
    // `leveret migrate` writes the directory last.
    if ((await database.query({ text: HALF_MIGRATED })).length > 0) {
      throw new Error("`leveret migrate` has not finished with this database; wait for it, or run it again");
    }
    const store = new PostgresDirectory(database);
    return new SharedDirectory(await Directory.open({ store, clock: SYSTEM_CLOCK, logger }), store, logger);
  }

  version(): string | null {
    return this.#store.version;
  }

  async catchUpWith(version: string | null): Promise<void> {
    await this.#reloading;
    if (version === this.version()) return;
    // One that has begun since was begun after the version was seen.
    this.#reloading ??= this.directory.refresh().finally(() => {
      this.#reloading = undefined;
    });
    await this.#reloading;
  }

  /** From now on, reloads whenever the member's view shows another version. */
  follow(member: Member<Service>): void {
    const warn = ({ message }: Error): void => this.#logger.warn({ reason: message }, "cannot reload the directory");
    member.watch(() => {
      if (member.isInTouch && !this.#reloading) this.catchUpWith(member.view.directoryVersion).catch(warn);
    });
    // A new virtual host may need a shard that nobody holds.
    this.directory.watch(() => member.hurry());
  }
}
