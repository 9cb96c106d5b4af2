import type { Random } from "../random.ts";

const SECTOR_BYTES = 512;

export interface Write {
  readonly position: number;
  readonly bytes: Buffer;
}

class Contents {
  length = 0;
  #memory = Buffer.alloc(0);

  get bytes(): Buffer {
    return this.#memory.subarray(0, this.length);
  }

  resize(length: number): void {
    if (length > this.#memory.length) this.#memory = Buffer.concat([this.bytes], Math.max(length, 2 * this.length));
    else if (length > this.length) this.#memory.fill(0, this.length, length);
    this.length = length;
  }

  apply({ position, bytes }: Write): void {
    this.resize(Math.max(this.length, position + bytes.length));
    this.#memory.set(bytes, position);
  }
}

/** A file's bytes, twice: as reads see them, and as the disk has them. */
export class Inode {
  readonly #cached = new Contents();
  readonly #durable = new Contents();
  readonly #unsynced = new Set<Write>();

  get bytes(): Buffer {
    return this.#cached.bytes;
  }

  get size(): number {
    return this.#cached.length;
  }

  write(write: Write): void {
    this.#cached.apply(write);
    this.#unsynced.add(write);
  }

  unsyncedWrites(): Write[] {
    return [...this.#unsynced];
  }

  /** A write shares its pages with the earlier ones that it overlaps, so syncing it syncs them. */
  writesUnder(last: Write): Write[] {
    const end = ({ position, bytes }: Write): number => position + bytes.length;
    return this.unsyncedWrites().filter((write) => write.position < end(last) && last.position < end(write));
  }

  sync(writes: readonly Write[]): void {
    for (const write of writes) if (this.#unsynced.delete(write)) this.#durable.apply(write);
  }

  truncate(length: number): void {
    this.#cached.resize(length);
    this.#durable.resize(length);
  }

  flipBit(position: number, bit: number): void {
    this.#cached.bytes[position] ^= 1 << bit;
    this.#durable.bytes[position] ^= 1 << bit;
  }

  /** Each of these writes is kept, dropped or torn, and reads see what that leaves. Returns whether any was torn. */
  lose(writes: readonly Write[], random: Random): boolean {
    let isAnyTorn = false;
    for (const write of writes) {
      if (!this.#unsynced.delete(write)) continue;
      const fate = random.pick(["kept", "dropped", "torn", "torn"]);
      if (fate === "kept") this.#durable.apply(write);
      else if (fate === "torn") this.#tear(write, random);
      isAnyTorn ||= fate === "torn";
    }
    if (writes.length === 0) return false;
    this.#cached.resize(0);
    this.#cached.apply({ position: 0, bytes: this.#durable.bytes });
    for (const write of this.#unsynced) this.#cached.apply(write);
    return isAnyTorn;
  }

  /** Sectors reach the disk in any order, and the one being written when the power goes may end in garbage. */
  #tear({ position, bytes }: Write, random: Random): void {
    const keptShare = random.pick([0.5, 0.9]);
    for (let at = 0; at < bytes.length; at += SECTOR_BYTES) {
      if (!random.chance(keptShare)) continue;
      const sector = Buffer.from(bytes.subarray(at, at + SECTOR_BYTES));
      if (random.chance(0.1)) sector.fill(random.between(0, 255), random.between(0, sector.length));
      this.#durable.apply({ position: position + at, bytes: sector });
    }
  }
}
