import { type CatalogBackend, type CatalogChanges, NoSpaceError } from "../../../src/storage/backend.ts";
import type { Random } from "../random.ts";
import type { Disk } from "./disk.ts";

/** Stands in for SQLite, which cannot run on a simulated disk. A commit is atomic, and in doubt until it resolves. */
export class Catalog implements CatalogBackend {
  readonly rows = new Map<string, Buffer>();
  readonly #disk: Disk;
  readonly #random: Random;
  #unsynced: CatalogChanges | undefined;

  constructor(disk: Disk, random: Random) {
    this.#disk = disk;
    this.#random = random;
  }

  async load(): Promise<Map<string, Buffer>> {
    await this.#sync();
    return new Map([...this.rows].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  async commit(changes: CatalogChanges): Promise<void> {
    await this.#disk.step("write catalog");
    // Its log is reused, so a full disk stops only some commits.
    if (this.#disk.roomBytes === 0 && this.#random.chance(0.5)) throw new NoSpaceError("no room in the catalog");
    this.#unsynced = new Map([...changes].map(([key, value]) => [key, value && Buffer.from(value)]));
    await this.#sync();
  }

  async close(): Promise<void> {}

  cutPower(): void {
    if (this.#random.chance(0.5)) this.#keepUnsynced();
    this.#unsynced = undefined;
  }

  async #sync(): Promise<void> {
    await this.#disk.step("sync catalog");
    this.#keepUnsynced();
  }

  #keepUnsynced(): void {
    for (const [key, value] of this.#unsynced ?? []) {
      if (value === undefined) this.rows.delete(key);
      else this.rows.set(key, value);
    }
    this.#unsynced = undefined;
  }
}
