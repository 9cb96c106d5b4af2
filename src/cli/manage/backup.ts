import { resolve } from "node:path";
import type { Command } from "commander";
import { writeBackupFolder } from "../../storage/local/backup-folder.ts";
import { formatBytes } from "../output/format.ts";
import { withProgress } from "../output/progress.ts";
import { apiPlace } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";

async function backup({ api, out }: Call, path: string): Promise<void> {
  const folder = resolve(path);
  let copied: { done: number; total: number } | undefined;
  await withProgress(
    () => (copied ? `Copied ${formatBytes(copied.done)} of ${formatBytes(copied.total)}` : "Waiting for a checkpoint"),
    () =>
      writeBackupFolder(
        folder,
        () => api.stream("POST", apiPlace("backup")),
        (done, total) => {
          copied = { done, total };
        },
      ),
  );
  const bytes = copied?.total ?? 0;
  await out.say(
    `Copied the broker, with ${formatBytes(bytes)} of messages, to ${folder}. Serve that folder to restore it.`,
    { folder, bytes },
  );
}

export function define(command: Command): void {
  remote(command, ["leveret backup /backups/monday", "leveret serve --data-dir /backups/monday"])
    .argument("<folder>", "a new or empty folder on this machine")
    .action(calling(backup));
}
