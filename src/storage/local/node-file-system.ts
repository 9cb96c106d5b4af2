import { constants, fdatasyncSync, writevSync } from "node:fs";
import { type FileHandle, link, open, readdir, rename, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../../broker/logger.ts";
import { DirectWrites } from "./direct-writes.ts";
import type { File, FileSystem, OpenMode } from "./file-system.ts";

export const OWNER_ONLY = { file: 0o600, folder: 0o700 } as const;

// O_DSYNC saves a trip through the thread pool, but only Linux flushes the drive's cache for it.
const WRITE_SYNCS = process.platform === "linux";

const DESCRIPTOR_RETRY_MS = 20;

const FLAGS: Record<OpenMode, number> = {
  read: constants.O_RDONLY,
  write: constants.O_RDWR | constants.O_CREAT,
  synced: constants.O_RDWR | constants.O_CREAT | (WRITE_SYNCS ? constants.O_DSYNC : 0),
};

function withoutFirstBytes(buffers: readonly Buffer[], count: number): Buffer[] {
  const rest: Buffer[] = [];
  let skip = count;
  for (const buffer of buffers) {
    if (skip < buffer.length) rest.push(skip === 0 ? buffer : buffer.subarray(skip));
    skip = Math.max(0, skip - buffer.length);
  }
  return rest;
}

class NodeFile implements File {
  readonly #handle: FileHandle;
  readonly #syncsAfterWrite: boolean;

  constructor(handle: FileHandle, syncsAfterWrite: boolean) {
    this.#handle = handle;
    this.#syncsAfterWrite = syncsAfterWrite;
  }

  async size(): Promise<number> {
    return (await this.#handle.stat()).size;
  }

  async read(into: Buffer, position: number): Promise<number> {
    let length = 0;
    while (length < into.length) {
      const { bytesRead } = await this.#handle.read(into, length, into.length - length, position + length);
      if (bytesRead === 0) break;
      length += bytesRead;
    }
    return length;
  }

  async write(buffers: readonly Buffer[], position: number, inline = false): Promise<void> {
    const handle = this.#handle;
    let at = position;
    for (let rest = withoutFirstBytes(buffers, 0); rest.length > 0; ) {
      const written = await this.writeSome(rest, at, inline);
      at += written;
      rest = withoutFirstBytes(rest, written);
    }
    if (!this.#syncsAfterWrite) return;
    if (inline) fdatasyncSync(handle.fd);
    else await handle.datasync();
  }

  sync(): Promise<void> {
    return this.#handle.datasync();
  }

  truncate(length: number): Promise<void> {
    return this.#handle.truncate(length);
  }

  close(): Promise<void> {
    return this.#handle.close();
  }

  protected async writeSome(buffers: Buffer[], at: number, inline: boolean): Promise<number> {
    return inline ? writevSync(this.#handle.fd, buffers, at) : (await this.#handle.writev(buffers, at)).bytesWritten;
  }
}

/** A synced file that writes directly for as long as the file system lets it. */
class DirectFile extends NodeFile {
  readonly #writes: DirectWrites;
  readonly #direct: FileHandle;
  #isRefused = false;

  constructor(handle: FileHandle, direct: FileHandle, writes: DirectWrites) {
    super(handle, false);
    this.#direct = direct;
    this.#writes = writes;
  }

  override async close(): Promise<void> {
    await this.#direct.close().finally(() => super.close());
  }

  protected override async writeSome(buffers: Buffer[], at: number, inline: boolean): Promise<number> {
    const written = this.#isRefused ? undefined : await this.#writes.write(this.#direct, buffers, at, inline);
    this.#isRefused = written === undefined;
    return written ?? super.writeSome(buffers, at, inline);
  }
}

export async function syncDirectory(path: string): Promise<void> {
  // Windows cannot sync a folder, and its file system journals names by itself.
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** Connections can use up the descriptors. That says nothing about the disk and changes nothing, so it is waited out. */
async function withDescriptor<Result>(use: () => Promise<Result>, logger: Logger | undefined): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await use();
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (logger === undefined || (code !== "EMFILE" && code !== "ENFILE")) throw error;
      if (tries === 0) logger.warn({ err: error }, "too many open files: storage waits until a connection closes");
    }
    await sleep(DESCRIPTOR_RETRY_MS);
  }
}

/** With a logger to say so to, it waits for a free descriptor. Without one, it fails. */
export function nodeFileSystem(folder: string, logger?: Logger): FileSystem {
  const pathOf = (name: string): string => join(folder, name);
  const writes = new DirectWrites();
  return {
    pathOf,
    list: () => withDescriptor(() => readdir(folder), logger),
    async open(name, mode) {
      const handle = await withDescriptor(() => open(pathOf(name), FLAGS[mode], OWNER_ONLY.file), logger);
      if (mode !== "synced" || !WRITE_SYNCS) return new NodeFile(handle, mode === "synced");
      const direct = await withDescriptor(() => writes.open(pathOf(name)), logger).catch(async (error) => {
        await handle.close();
        throw error;
      });
      return direct ? new DirectFile(handle, direct, writes) : new NodeFile(handle, false);
    },
    rename: (from, to) => rename(pathOf(from), pathOf(to)),
    link: (from, to) => link(pathOf(from), pathOf(to)),
    remove: (name) => rm(pathOf(name), { force: true }),
    syncDirectory: () => withDescriptor(() => syncDirectory(folder), logger),
    async freeBytes() {
      const { blocks, bavail, bsize } = await statfs(folder);
      // A file system that keeps no count, such as ramfs, gives zeros throughout.
      return blocks === 0 ? Infinity : bavail * bsize;
    },
  };
}
