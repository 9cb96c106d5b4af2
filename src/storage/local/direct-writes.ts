import { constants, writevSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";

/** A batch that back-pressure cut off is still one write. Only the part that is used takes memory. */
const STAGE_BYTES = 6 * 1024 * 1024;

/** The system's answer where a file system has no direct writes, or wants them aligned to more than a 4 KiB page. */
function unlessUnsupported(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code !== "EINVAL") throw error;
}

/**
 * Synced writes that go round Linux's page cache. A large one takes half the time and a fifth of the processor, and
 * nothing reads the journal back but a recovery. Each method gives undefined where the file system cannot do it.
 */
export class DirectWrites {
  readonly #spareStages: Buffer[] = [];

  open(path: string): Promise<FileHandle | undefined> {
    return open(path, constants.O_WRONLY | constants.O_DSYNC | constants.O_DIRECT).catch(unlessUnsupported);
  }

  /** Writes the first of these bytes, and resolves to how many. */
  async write(file: FileHandle, buffers: readonly Buffer[], at: number, inline: boolean): Promise<number | undefined> {
    // The memory must begin at a page, as that of a resizable buffer does.
    const stage = this.#spareStages.pop() ?? Buffer.from(new ArrayBuffer(STAGE_BYTES, { maxByteLength: STAGE_BYTES }));
    let length = 0;
    for (const buffer of buffers) length += buffer.copy(stage, length);
    const staged = [stage.subarray(0, length)];
    try {
      return inline ? writevSync(file.fd, staged, at) : (await file.writev(staged, at)).bytesWritten;
    } catch (error) {
      return unlessUnsupported(error);
    } finally {
      this.#spareStages.push(stage);
    }
  }
}
