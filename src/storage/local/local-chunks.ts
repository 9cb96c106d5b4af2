import type { ChunkBackend, ChunkFileWriter } from "../backend.ts";
import type { Ballast } from "./ballast.ts";
import { type File, type FileSystem, mayRunOutOfSpace, NumberedNames } from "./file-system.ts";

export const CHUNK_NAMES = new NumberedNames("chunks-");
export const SET_ASIDE_NAMES = new NumberedNames("corrupt-chunks-");

const HOLLOW_NAME = "hollow";
const OPEN_FILES_MAX = 32;

interface OpenFile {
  readonly file: Promise<File>;
  readers: number;
}

export class LocalChunks implements ChunkBackend {
  readonly #files: FileSystem;
  readonly #ballast: Ballast;
  /** The least recently used first. */
  readonly #open = new Map<number, OpenFile>();
  #isClosed = false;

  constructor(files: FileSystem, ballast: Ballast) {
    this.#files = files;
    this.#ballast = ballast;
  }

  nameOf(fileId: number): string {
    return this.#files.pathOf(CHUNK_NAMES.of(fileId));
  }

  async list(): Promise<number[]> {
    return CHUNK_NAMES.among(await this.#files.list());
  }

  async create(fileId: number): Promise<ChunkFileWriter> {
    const files = this.#files;
    const name = CHUNK_NAMES.of(fileId);
    const withRoom = <Result>(write: () => Promise<Result>): Promise<Result> =>
      this.#ballast.rescue(() => mayRunOutOfSpace(write));
    const file = await withRoom(() => files.open(name, "write"));
    let length = 0;
    return {
      async write(bytes) {
        await withRoom(() => file.write([bytes], length));
        length += bytes.length;
      },
      async finish(mustSync) {
        if (mustSync) {
          // Never synced twice: after a failure, the whole file is discarded and written anew.
          await mayRunOutOfSpace(() => file.sync());
          await files.syncDirectory();
        }
        await file.close();
      },
      async discard() {
        await file.close();
        await files.remove(name);
      },
    };
  }

  async read(fileId: number, offset: number, length: number): Promise<Buffer> {
    if (this.#isClosed) throw new Error("the store is closed");
    const entry = this.#open.get(fileId) ?? { file: this.#files.open(CHUNK_NAMES.of(fileId), "read"), readers: 0 };
    this.#open.delete(fileId);
    this.#open.set(fileId, entry);
    entry.readers++;
    try {
      const bytes = Buffer.allocUnsafeSlow(length);
      return bytes.subarray(0, await (await entry.file).read(bytes, offset));
    } catch (error) {
      // The next try opens the file afresh.
      if (entry.readers === 1) await this.#closeFile(fileId);
      throw error;
    } finally {
      entry.readers--;
      if (this.#open.size > OPEN_FILES_MAX) await this.#closeOneIdle();
    }
  }

  async remove(fileId: number): Promise<void> {
    await this.#closeFile(fileId);
    await this.#files.remove(CHUNK_NAMES.of(fileId));
  }

  // Not by truncating it, since a damaged file may have been kept under a second name.
  async hollow(fileId: number): Promise<void> {
    await this.#closeFile(fileId);
    await mayRunOutOfSpace(async () => {
      await (await this.#files.open(HOLLOW_NAME, "write")).close();
      await this.#files.rename(HOLLOW_NAME, CHUNK_NAMES.of(fileId));
    });
    await this.#files.syncDirectory();
  }

  async setAside(fileId: number): Promise<void> {
    const name = SET_ASIDE_NAMES.of(fileId);
    if ((await this.#files.list()).includes(name)) return;
    await this.#files.link(CHUNK_NAMES.of(fileId), name);
    await this.#files.syncDirectory();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const fileId of this.#open.keys()) await this.#closeFile(fileId);
  }

  async #closeOneIdle(): Promise<void> {
    for (const [fileId, { readers }] of this.#open) if (readers === 0) return this.#closeFile(fileId);
  }

  async #closeFile(fileId: number): Promise<void> {
    const entry = this.#open.get(fileId);
    this.#open.delete(fileId);
    const file = await entry?.file.catch(() => undefined);
    await file?.close();
  }
}
