import { NoSpaceError } from "../backend.ts";
import { type FileSystem, mayRunOutOfSpace, zeros } from "./file-system.ts";

const NAME = "ballast";
const STEP_MAX_BYTES = 4 * 1024 * 1024;

/** A file of zeros that is given up when the disk fills, so that a checkpoint and consumers' acks still find room. */
export class Ballast {
  bytes = 0;
  readonly #files: FileSystem;
  #growing: Promise<void> | undefined;

  constructor(files: FileSystem) {
    this.#files = files;
  }

  /** Runs a write, and if there is no room, once more without the ballast. */
  async rescue<Result>(write: () => Promise<Result>): Promise<Result> {
    try {
      return await write();
    } catch (error) {
      if (!(error instanceof NoSpaceError)) throw error;
    }
    await this.settled();
    this.bytes = 0;
    await this.#files.remove(NAME);
    // Some file systems free the blocks only when the removal is durable.
    await this.#files.syncDirectory();
    return write();
  }

  /** Takes one step toward this size, in the background. */
  growToward(wantedBytes: number): void {
    if (this.#growing !== undefined || this.bytes >= wantedBytes) return;
    this.#growing = mayRunOutOfSpace(() => this.#grow(wantedBytes))
      // It holds no data, so a failure costs only the reserve, and the next call tries again.
      .catch(() => {})
      .then(() => {
        this.#growing = undefined;
      });
  }

  async settled(): Promise<void> {
    await this.#growing;
  }

  async #grow(wantedBytes: number): Promise<void> {
    const file = await this.#files.open(NAME, "synced");
    try {
      const size = await file.size();
      const step = Math.max(0, Math.min(STEP_MAX_BYTES, wantedBytes - size));
      await file.write(zeros(step), size);
      this.bytes = size + step;
    } finally {
      await file.close();
    }
  }
}
