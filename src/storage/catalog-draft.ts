import type { CatalogChanges } from "./backend.ts";
import { encodeSegmentRow, RowKey } from "./catalog-rows.ts";
import type { Segment } from "./segment.ts";

/** How the catalog differs from memory. */
export class CatalogDraft {
  #rows = new Map<string, Buffer | undefined>();
  readonly #changedSegments = new Set<Segment>();
  #lastChanged: Segment | undefined;

  get isEmpty(): boolean {
    return this.#rows.size + this.#changedSegments.size === 0;
  }

  set(key: string, value: Buffer | undefined): void {
    this.#rows.set(key, value);
  }

  /** Returns false if it was already the latest change, which is the usual case while a chunk drains. */
  noteChanged(segment: Segment): boolean {
    if (segment === this.#lastChanged) return false;
    this.#lastChanged = segment;
    this.#changedSegments.add(segment);
    return true;
  }

  noteRemoved(segment: Segment): void {
    this.#changedSegments.delete(segment);
    if (segment.isCataloged) this.#rows.set(RowKey.segment(segment), undefined);
  }

  take(): CatalogChanges {
    for (const segment of this.#changedSegments) {
      const row = encodeSegmentRow(segment);
      if (row || segment.isCataloged) this.#rows.set(RowKey.segment(segment), row);
      segment.isCataloged = row !== undefined;
    }
    this.#changedSegments.clear();
    this.#lastChanged = undefined;
    const rows = this.#rows;
    this.#rows = new Map();
    return rows;
  }

  /** For changes that could not be committed. Later ones win. */
  putBack(changes: CatalogChanges): void {
    this.#rows = new Map([...changes, ...this.#rows]);
  }
}
