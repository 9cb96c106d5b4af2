import type { Clock } from "../clock.ts";
import type { Logger } from "../logger.ts";
import { Authenticator } from "./authenticator.ts";
import { Edit } from "./edit.ts";
import type { Change } from "./entries.ts";
import { Patterns } from "./patterns.ts";
import { type IndexedRecords, Tables } from "./records.ts";

const DEFAULT_CLUSTER_NAME = "leveret";
export const CLUSTER_NAME_PARAMETER = "cluster_name";

/** Someone else has committed since this store last loaded or committed, and nothing was changed. */
export class StaleDirectoryError extends Error {}

/** Where the directory's rows are kept. It is asked one thing at a time. */
export interface DirectoryStore {
  load(): Promise<Map<string, Buffer>>;
  /** All or nothing, and synced when it resolves. No value deletes the key. May throw a `StaleDirectoryError`. */
  commit(changes: ReadonlyMap<string, Buffer | undefined>): Promise<void>;
  /** Like a commit of nothing, for a store whose rows can be loaded before they are safe, or change elsewhere. */
  confirm?(): Promise<void>;
}

export interface DirectoryParts {
  readonly store: DirectoryStore;
  /** Real time: it paces failed logins. */
  readonly clock: Clock;
  readonly logger: Logger;
}

export type DirectoryWatcher = (changes: readonly Change[]) => void;

function patternsOf({ kind, entry, isRemoved }: Change): string[] {
  if (isRemoved) return [];
  if (kind === "permission") return [entry.configure, entry.write, entry.read];
  if (kind === "topicPermissions") return entry.rules.flatMap(({ write, read }) => [write, read]);
  return kind === "policy" || kind === "operatorPolicy" ? [entry.pattern] : [];
}

/** What is broker-wide: users, virtual hosts, permissions and policies. Reads come from memory. */
export class Directory {
  readonly patterns = new Patterns();
  readonly authenticator: Authenticator;
  readonly #store: DirectoryStore;
  readonly #logger: Logger;
  readonly #tables = new Tables();
  readonly #watchers = new Set<DirectoryWatcher>();
  #lastJob: Promise<unknown> = Promise.resolve();

  private constructor({ store, clock, logger }: DirectoryParts) {
    this.#store = store;
    this.#logger = logger;
    this.authenticator = new Authenticator(this.#tables, clock, logger);
  }

  static async open(parts: DirectoryParts): Promise<Directory> {
    const directory = new Directory(parts);
    await directory.refresh();
    return directory;
  }

  get records(): IndexedRecords {
    return this.#tables;
  }

  get clusterName(): string {
    return String(this.#tables.get("globalParameter", CLUSTER_NAME_PARAMETER)?.value ?? DEFAULT_CLUSTER_NAME);
  }

  /** Calls back as each commit takes effect, before its `edit` resolves. Returns a function that stops that. */
  watch(watcher: DirectoryWatcher): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  /**
   * Makes all the changes that `change` asks for, or none if it throws. Edits run one at a time. `change` is run again
   * if another node got there first, so it must do nothing else. An edit that finds nothing to change has the store
   * confirm what it found, unless nobody is to be told.
   */
  edit<Result>(change: (edit: Edit) => Result | Promise<Result>, { isAnswered = true } = {}): Promise<Result> {
    return this.#inTurn(async () => {
      for (;;) {
        const edit = new Edit(this.#tables, this.patterns);
        const result = await change(edit);
        const { changes } = edit;
        try {
          if (changes.length > 0) await this.#store.commit(edit.rows);
          else if (isAnswered) await this.#store.confirm?.();
        } catch (error) {
          if (!(error instanceof StaleDirectoryError)) throw error;
          await this.#reload();
          continue;
        }
        await this.#apply(changes);
        return result;
      }
    });
  }

  /** Runs `change` as `edit` would, and commits nothing. */
  rehearse<Result>(change: (edit: Edit) => Promise<Result>): Promise<Result> {
    return this.#inTurn(() => change(new Edit(this.#tables, this.patterns)));
  }

  /** Takes in changes that were made elsewhere. */
  refresh(): Promise<void> {
    return this.#inTurn(() => this.#reload());
  }

  #inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.#lastJob.then(job);
    this.#lastJob = result.catch(() => {});
    return result;
  }

  async #reload(): Promise<void> {
    await this.#apply(this.#tables.changesToward(await this.#store.load()));
  }

  async #apply(changes: readonly Change[]): Promise<void> {
    if (changes.length === 0) return;
    await this.patterns.prepare(changes.flatMap(patternsOf));
    for (const change of changes) this.#tables.apply(change);
    for (const watcher of this.#watchers) {
      try {
        watcher(changes);
      } catch (error) {
        this.#logger.error({ err: error }, "internal error while applying a change of the directory");
      }
    }
  }
}
