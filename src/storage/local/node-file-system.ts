import { constants, fdatasyncSync, writevSync } from "node:fs";
import { type FileHandle, link, open, readdir, rename, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import type { File, FileSystem, OpenMode } from "./file-system.ts";

export const OWNER_ONLY = { file: 0o600, folder: 0o700 } as const;

// O_DSYNC saves a trip through the thread pool, but only Linux flushes the drive's cache for it.
const WRITE_SYNCS = process.platform === "linux";

const FLAGS: Record<OpenMode, number> = {
  read: constants.O_RDONLY,
  write: constants.O_RDWR | constants.O_CREAT,
  synced: constants.O_RDWR | constants.O_CREAT | (WRITE_SYNCS ? constants.O_DSYNC : 0),
};

function withoutFirstBytes(buffers: readonly Buffer[], count: number): Buffer[] {
  let skip = count;
  return buffers.flatMap((buffer) => {
    skip -= buffer.length;
    return skip < 0 ? [buffer.subarray(Math.max(0, buffer.length + skip))] : [];
  });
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
      const written = inline ? writevSync(handle.fd, rest, at) : (await handle.writev(rest, at)).bytesWritten;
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
}

export async function syncDirectory(path: string): Promise<void> {
  // Windows cannot sync a folder, and its file system journals names by itself.
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

export function nodeFileSystem(folder: string): FileSystem {
  const pathOf = (name: string): string => join(folder, name);
  return {
    pathOf,
    list: () => readdir(folder),
    async open(name, mode) {
      return new NodeFile(await open(pathOf(name), FLAGS[mode], OWNER_ONLY.file), mode === "synced" && !WRITE_SYNCS);
    },
    rename: (from, to) => rename(pathOf(from), pathOf(to)),
    link: (from, to) => link(pathOf(from), pathOf(to)),
    remove: (name) => rm(pathOf(name), { force: true }),
    syncDirectory: () => syncDirectory(folder),
    async freeBytes() {
      const { bavail, bsize } = await statfs(folder);
      return bavail * bsize;
    },
  };
}
