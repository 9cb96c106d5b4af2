import { randomInt } from "node:crypto";

const TABLE_COUNT = 16;
const MIN_CELLS = 4;

/** Open addressing. A cell is a key, or 0 if it is empty, and then a value. */
class Table {
  #count = 0;
  #cells = new Float64Array(2 * MIN_CELLS);
  // Random, so that a publisher cannot choose keys that collide.
  readonly #multiplier = 2 * randomInt(2 ** 31) + 1;

  get(key: number): number | undefined {
    const at = this.#find(key);
    return this.#cells[at] === 0 ? undefined : this.#cells[at + 1];
  }

  set(key: number, value: number): void {
    const cells = this.#cells;
    const at = this.#find(key);
    if (cells[at] === 0) this.#count++;
    cells[at] = key;
    cells[at + 1] = value;
    if (2 * this.#count > 0.75 * cells.length) this.#resize(2 * cells.length);
  }

  delete(key: number): void {
    const cells = this.#cells;
    const mask = cells.length - 1;
    let hole = this.#find(key);
    if (cells[hole] === 0) return;
    // Later cells that were pushed past the hole move up, so that no search stops short of them.
    for (let at = (hole + 2) & mask; cells[at] !== 0; at = (at + 2) & mask) {
      if (((at - this.#home(cells[at] as number)) & mask) < ((at - hole) & mask)) continue;
      cells[hole] = cells[at] as number;
      cells[hole + 1] = cells[at + 1] as number;
      hole = at;
    }
    cells[hole] = 0;
    if (32 * --this.#count < cells.length && cells.length > 1024) this.#resize(cells.length / 4);
  }

  #home(key: number): number {
    const folded = key ^ Math.imul(key / 2 ** 32, this.#multiplier);
    return (Math.imul(folded, this.#multiplier) >>> (Math.clz32(this.#cells.length) + 1)) & ~1;
  }

  /** The key's cell, or the empty one where it belongs. */
  #find(key: number): number {
    const cells = this.#cells;
    let at = this.#home(key);
    while (cells[at] !== 0 && cells[at] !== key) at = (at + 2) & (cells.length - 1);
    return at;
  }

  #resize(length: number): void {
    const old = this.#cells;
    this.#cells = new Float64Array(length);
    this.#count = 0;
    for (let at = 0; at < old.length; at += 2) if (old[at] !== 0) this.set(old[at] as number, old[at + 1] as number);
  }
}

/**
 * A number for each of some `stableHash` values. A Map keeps the garbage collector busy, and stops at 16 million entries.
 * It is several tables, so that growing one is a short pause.
 */
export class HashIndex {
  readonly #tables = new Array<Table | undefined>(TABLE_COUNT);

  get(hash: number): number | undefined {
    return this.#tables[hash & (TABLE_COUNT - 1)]?.get(hash);
  }

  set(hash: number, value: number): void {
    const index = hash & (TABLE_COUNT - 1);
    this.#tables[index] ??= new Table();
    this.#tables[index].set(hash, value);
  }

  delete(hash: number): void {
    this.#tables[hash & (TABLE_COUNT - 1)]?.delete(hash);
  }

  clear(): void {
    this.#tables.fill(undefined);
  }
}
