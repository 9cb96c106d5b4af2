import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { OWNER_ONLY, syncDirectory } from "./node-file-system.ts";

const COPY_KINDS = ["backup", "migration"] as const;

/** What is being written into a new data folder. Half of one looks like a sound folder with fewer messages. */
export type CopyKind = (typeof COPY_KINDS)[number];

export function markerNameOf(kind: CopyKind): string {
  return `unfinished-${kind}`;
}

export function unfinishedCopyIn(folder: string): CopyKind | undefined {
  return COPY_KINDS.find((kind) => existsSync(join(folder, markerNameOf(kind))));
}

export async function markUnfinished(folder: string, kind: CopyKind): Promise<void> {
  await writeFile(join(folder, markerNameOf(kind)), "", { mode: OWNER_ONLY.file });
  await syncDirectory(folder);
}

export async function markFinished(folder: string, kind: CopyKind): Promise<void> {
  await rm(join(folder, markerNameOf(kind)));
  await syncDirectory(folder);
}
