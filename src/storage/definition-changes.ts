import { LogKind } from "../broker/store.ts";
import { RowKey } from "./catalog-rows.ts";

// Room for kinds that do not exist yet, since log ids are stored.
const LOG_KINDS_MAX = 8;

export function logIdOf(definitionId: number, kind: number): number {
  return definitionId * LOG_KINDS_MAX + kind;
}

export function logIdsOf(definitionId: number): number[] {
  return Object.values(LogKind).map((kind) => logIdOf(definitionId, kind));
}

export function definitionIdOf(logId: number): number {
  return Math.floor(logId / LOG_KINDS_MAX);
}

/** Definitions made, replaced or removed since the last checkpoint. They reach the catalog with it, in step with the messages. */
export class DefinitionChanges {
  nextId = 1;
  readonly #changes = new Map<number, string | undefined>();
  /** Those that have never reached the catalog, and so have nothing to delete there. */
  readonly #newIds = new Set<number>();

  add(id: number, definition: string): void {
    if (id >= this.nextId) this.#newIds.add(id);
    this.nextId = Math.max(this.nextId, id + 1);
    this.#changes.set(id, definition);
  }

  remove(id: number): void {
    if (this.#newIds.delete(id)) this.#changes.delete(id);
    else this.#changes.set(id, undefined);
  }

  drainInto(rows: Map<string, Buffer | undefined>): void {
    for (const [id, definition] of this.#changes) {
      rows.set(RowKey.definition(id), definition === undefined ? undefined : Buffer.from(definition));
      if (definition === undefined) for (const logId of logIdsOf(id)) rows.set(RowKey.log(logId), undefined);
    }
    this.#changes.clear();
    this.#newIds.clear();
  }
}
