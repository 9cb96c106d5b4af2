import type { File, FileSystem, OpenMode } from "../../../src/storage/local/file-system.ts";
import type { Random } from "../random.ts";
import type { Report } from "../report.ts";
import type { EventLoop } from "./event-loop.ts";
import { Inode, type Write } from "./inode.ts";

/** Undoes or makes names, atomically. */
interface DirectoryChange {
  readonly inode: Inode;
  readonly removed?: string;
  readonly added?: string;
}

export interface Fault {
  readonly kind: "crash" | "error";
  /** Only steps whose description matches count, so that rare ones are hit as often as common ones. */
  readonly at: RegExp;
  stepsLeft: number;
}

export class InjectedError extends Error {
  readonly code: string;

  constructor(code: string, what: string) {
    super(`${code}: ${what}`);
    this.code = code;
  }
}

function applyChange(names: Map<string, Inode>, { inode, removed, added }: DirectoryChange): void {
  if (removed !== undefined && names.get(removed) === inode) names.delete(removed);
  if (added !== undefined) names.set(added, inode);
}

/** A folder on a disk that promises no more than POSIX does: what was not synced may be lost, in any order. */
export class Disk implements FileSystem {
  capacityBytes = Infinity;
  fault: Fault | undefined;
  names = new Map<string, Inode>();
  readonly openFiles = new Set<File>();
  readonly #loop: EventLoop;
  readonly #random: Random;
  readonly #report: Report;
  readonly #durableNames = new Map<string, Inode>();
  #unsyncedChanges: DirectoryChange[] = [];

  constructor(loop: EventLoop, random: Random, report: Report) {
    this.#loop = loop;
    this.#random = random;
    this.#report = report;
  }

  get usedBytes(): number {
    return [...new Set(this.names.values())].reduce((sum, { size }) => sum + size, 0);
  }

  get roomBytes(): number {
    return this.capacityBytes === Infinity ? Infinity : Math.max(0, this.capacityBytes - this.usedBytes);
  }

  /** Waits for the device. This is where the process dies, or the request fails, after `partly` has been done. */
  async step(what: string, partly?: () => void): Promise<void> {
    await this.#loop.io();
    const fault = this.fault;
    if (!fault?.at.test(what) || fault.stepsLeft-- > 0) return;
    this.fault = undefined;
    this.#report.note(`${fault.kind} at ${what.replace(/-\d+/, "")}`);
    partly?.();
    if (fault.kind === "error") throw new InjectedError("EIO", what);
    this.#loop.halt();
    await new Promise(() => {});
  }

  cutPower(): void {
    const keptShare = this.#random.pick([0, 0.5, 1]);
    for (const change of this.#unsyncedChanges.splice(0)) {
      if (this.#random.chance(keptShare)) applyChange(this.#durableNames, change);
    }
    this.names = new Map(this.#durableNames);
    for (const inode of this.names.values()) this.#lose(inode, inode.unsyncedWrites());
  }

  pathOf(name: string): string {
    return name;
  }

  async list(): Promise<string[]> {
    await this.step("list");
    return [...this.names.keys()];
  }

  async open(name: string, mode: OpenMode): Promise<File> {
    await this.step(`open ${name}`);
    if (mode !== "read" && !this.names.has(name)) {
      if (this.roomBytes === 0) throw this.#noSpace(name);
      this.#change({ inode: new Inode(), added: name });
    }
    const file = this.#fileOf(this.#find(name), mode);
    this.openFiles.add(file);
    return file;
  }

  async rename(from: string, to: string): Promise<void> {
    await this.step(`rename ${from}`);
    this.#change({ inode: this.#find(from), removed: from, added: to });
  }

  async link(from: string, to: string): Promise<void> {
    await this.step(`link ${from}`);
    this.#change({ inode: this.#find(from), added: to });
  }

  async remove(name: string): Promise<void> {
    await this.step(`remove ${name}`);
    if (this.names.has(name)) this.#change({ inode: this.#find(name), removed: name });
  }

  async syncDirectory(): Promise<void> {
    const covered = new Set(this.#unsyncedChanges);
    await this.step("sync directory");
    while (covered.has(this.#unsyncedChanges[0])) applyChange(this.#durableNames, this.#unsyncedChanges.shift());
  }

  async freeBytes(): Promise<number> {
    return this.roomBytes;
  }

  #find(name: string): Inode {
    return this.names.get(name) ?? this.#report.fail(`${name} is used, but does not exist`);
  }

  #change(change: DirectoryChange): void {
    applyChange(this.names, change);
    this.#unsyncedChanges.push(change);
  }

  #noSpace(name: string): InjectedError {
    this.#report.note("no space", name);
    return new InjectedError("ENOSPC", name);
  }

  #lose(inode: Inode, writes: readonly Write[]): void {
    if (inode.lose(writes, this.#random)) this.#report.note("torn write");
  }

  /** When a sync fails, the kernel drops the pages, so trying it again would succeed without them. */
  async #sync(name: string, inode: Inode, writes: readonly Write[]): Promise<void> {
    try {
      await this.step(`sync ${name}`);
    } catch (error) {
      this.#lose(inode, writes);
      throw error;
    }
    inode.sync(writes);
  }

  #fileOf(inode: Inode, mode: OpenMode): File {
    const currentName = (): string => {
      if (!this.openFiles.has(file)) throw new Error("EBADF: the file is closed");
      for (const [name, named] of this.names) if (named === inode) return name;
      return "a removed file";
    };
    const file: File = {
      size: async () => inode.size,
      read: async (into, position) => {
        await this.step(`read ${currentName()}`);
        return position < inode.size ? inode.bytes.copy(into, 0, position) : 0;
      },
      write: async (buffers, position) => {
        const name = currentName();
        // The buffers are read late, as a thread pool would, so reusing one too soon shows.
        const writeUpTo = (length: number): Write => {
          const fitting = Math.min(length, Math.max(0, inode.size + this.roomBytes - position));
          const write = { position, bytes: Buffer.concat(buffers, fitting) };
          if (fitting > 0) inode.write(write);
          return write;
        };
        const length = buffers.reduce((sum, buffer) => sum + buffer.length, 0);
        await this.step(`write ${name}`, () => writeUpTo(this.#random.between(0, length)));
        const write = writeUpTo(length);
        if (mode === "synced") await this.#sync(name, inode, inode.writesUnder(write));
        if (write.bytes.length < length) throw this.#noSpace(name);
      },
      sync: async () => this.#sync(currentName(), inode, inode.unsyncedWrites()),
      truncate: async (length) => {
        await this.step(`truncate ${currentName()}`);
        inode.truncate(length);
      },
      close: async () => {
        this.openFiles.delete(file);
        await this.#loop.io();
      },
    };
    return file;
  }
}
