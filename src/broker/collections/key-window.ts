import { randomInt } from "node:crypto";
import { Block, type ByteString, bytesEqual, writeByteString } from "../../message/block.ts";
import { NumberDeque } from "./number-deque.ts";

const PAGE_BYTES = 4096;
/** Table cells hold a key's number modulo this, plus one. The window is always far narrower. */
const NUMBER_RANGE = 2 ** 30;

/**
 * Short keys under rising numbers, the oldest of which are dropped. It lives in typed arrays: as strings in a Map, a
 * million keys would take twice the memory and keep the garbage collector busy.
 */
export class KeyWindow {
  /** The oldest number in the window. */
  first = 0;
  /** By number from `first` on: where the key is among the pages, and its hash, or NaN if it is gone. */
  readonly #places = new NumberDeque();
  readonly #hashes = new NumberDeque();
  readonly #pages = new Map<number, Block>();
  #firstPage = 0;
  #endPlace = 0;
  /** Open addressing. A cell is a hash, then a number, or 0 if it is empty. */
  #cells = new Int32Array(2 * 16);
  // Random, so that a publisher cannot choose keys that collide.
  readonly #seed = randomInt(2 ** 31);

  get length(): number {
    return this.#places.length;
  }

  /** The key's position in the window, from 0, or -1. */
  indexOf(key: ByteString): number {
    const cells = this.#cells;
    const hash = this.#hash(key);
    for (let at = this.#home(hash); cells[at + 1] !== 0; at = this.#after(at)) {
      if (cells[at] !== hash) continue;
      const index = ((cells[at + 1] as number) - 1 - (this.first % NUMBER_RANGE)) & (NUMBER_RANGE - 1);
      const place = this.#places.at(index);
      const page = this.#pages.get(Math.floor(place / PAGE_BYTES)) as Block;
      if (bytesEqual(page, (place % PAGE_BYTES) + 1, page.view.getUint8(place % PAGE_BYTES), key)) return index;
    }
    return -1;
  }

  /** Adds a key of up to 255 bytes that is not there yet, or with undefined, skips a number. */
  push(key: ByteString | undefined): void {
    const hash = key === undefined ? Number.NaN : this.#hash(key);
    if (key !== undefined) {
      if (4 * this.length >= this.#cells.length) this.#grow();
      this.#insert(hash, this.#cellValue(this.length));
    }
    this.#hashes.push(hash);
    this.#places.push(key === undefined ? this.#endPlace : this.#store(key));
  }

  /** Forgets a key. Its position stays taken. */
  erase(index: number): void {
    const hash = this.#hashes.at(index);
    if (Number.isNaN(hash)) return;
    this.#hashes.set(index, Number.NaN);
    const cells = this.#cells;
    const mask = cells.length - 1;
    let hole = this.#home(hash);
    while (cells[hole + 1] !== this.#cellValue(index)) hole = this.#after(hole);
    // Later cells that were pushed past the hole move up, so that no search stops short of them.
    for (let at = this.#after(hole); cells[at + 1] !== 0; at = this.#after(at)) {
      if (((at - this.#home(cells[at] as number)) & mask) < ((at - hole) & mask)) continue;
      cells[hole] = cells[at] as number;
      cells[hole + 1] = cells[at + 1] as number;
      hole = at;
    }
    cells[hole + 1] = 0;
  }

  shift(): void {
    this.erase(0);
    const page = Math.floor(this.#places.shift() / PAGE_BYTES);
    while (this.#firstPage < page) this.#pages.delete(this.#firstPage++);
    this.#hashes.shift();
    this.first++;
  }

  #hash(key: ByteString): number {
    let hash = this.#seed;
    for (let i = 0; i < key.length; i++) {
      hash = Math.imul(hash ^ key.charCodeAt(i), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash;
  }

  #home(hash: number): number {
    return (hash << 1) & (this.#cells.length - 1);
  }

  #after(at: number): number {
    return (at + 2) & (this.#cells.length - 1);
  }

  #cellValue(index: number): number {
    return ((this.first + index) % NUMBER_RANGE) + 1;
  }

  #insert(hash: number, value: number): void {
    let at = this.#home(hash);
    while (this.#cells[at + 1] !== 0) at = this.#after(at);
    this.#cells[at] = hash;
    this.#cells[at + 1] = value;
  }

  #grow(): void {
    const old = this.#cells;
    this.#cells = new Int32Array(2 * old.length);
    for (let at = 0; at < old.length; at += 2)
      if (old[at + 1] !== 0) this.#insert(old[at] as number, old[at + 1] as number);
  }

  #store(key: ByteString): number {
    const room = PAGE_BYTES - (this.#endPlace % PAGE_BYTES);
    const place = this.#endPlace + (key.length < room ? 0 : room);
    const pageNumber = Math.floor(place / PAGE_BYTES);
    const at = place % PAGE_BYTES;
    if (at === 0) this.#pages.set(pageNumber, Block.allocate(PAGE_BYTES));
    const page = this.#pages.get(pageNumber) as Block;
    page.view.setUint8(at, key.length);
    writeByteString(page, at + 1, key);
    this.#endPlace = place + 1 + key.length;
    return place;
  }
}
