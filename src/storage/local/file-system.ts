import { NoSpaceError } from "../backend.ts";

export interface File {
  size(): Promise<number>;
  /** Fills the buffer unless the file ends first, and returns how many bytes were read. */
  read(into: Buffer, position: number): Promise<number>;
  /** In a file opened as `synced`, the bytes are on the disk when it resolves. `inline` permits blocking for that. */
  write(buffers: readonly Buffer[], position: number, inline?: boolean): Promise<void>;
  sync(): Promise<void>;
  truncate(length: number): Promise<void>;
  close(): Promise<void>;
}

/** The two modes that write create the file if need be, and never truncate it. */
export type OpenMode = "read" | "write" | "synced";

/** The files of one data folder, by name. The simulator supplies one that tears writes and loses power. */
export interface FileSystem {
  /** What to call a file in a message. */
  pathOf(name: string): string;
  list(): Promise<string[]>;
  open(name: string, mode: OpenMode): Promise<File>;
  rename(from: string, to: string): Promise<void>;
  link(from: string, to: string): Promise<void>;
  /** Does nothing if it is not there. */
  remove(name: string): Promise<void>;
  /** Makes the creations, renames and removals so far durable. */
  syncDirectory(): Promise<void>;
  freeBytes(): Promise<number>;
}

/** For writes to something that nothing refers to yet, where running out of room harms nothing. */
export async function mayRunOutOfSpace<Result>(write: () => Promise<Result>): Promise<Result> {
  try {
    return await write();
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw code === "ENOSPC" || code === "EDQUOT" ? new NoSpaceError(message, { cause }) : cause;
  }
}

const ZEROS = Buffer.alloc(64 * 1024);

export function zeros(length: number): Buffer[] {
  const count = Math.ceil(length / ZEROS.length);
  return Array.from({ length: count }, (_, index) => ZEROS.subarray(0, length - index * ZEROS.length));
}

/** File names that carry a number, padded so that they sort. */
export class NumberedNames {
  readonly #prefix: string;

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  of(number: number): string {
    return this.#prefix + String(number).padStart(10, "0");
  }

  /** The numbers of the names that are of this kind, lowest first. */
  among(names: readonly string[]): number[] {
    const suffixes = names
      .filter((name) => name.startsWith(this.#prefix))
      .map((name) => name.slice(this.#prefix.length));
    return suffixes
      .filter((suffix) => /^\d+$/.test(suffix))
      .map(Number)
      .sort((a, b) => a - b);
  }
}
