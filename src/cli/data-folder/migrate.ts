import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { SILENT_LOGGER } from "../../broker/logger.ts";
import { migrateToFolder, migrateToPostgres } from "../../server/cluster/migrate.ts";
import { Lifecycle } from "../../server/lifecycle.ts";
import { resolveSettings } from "../../server/settings/options.ts";
import { SETTINGS } from "../../server/settings/schema.ts";
import { SYSTEM_CLOCK } from "../../server/system-clock.ts";
import { CATALOG_NAME } from "../../storage/local/sqlite-catalog.ts";
import type { Progress } from "../../storage/transfer.ts";
import { CommandError, Exit } from "../exit.ts";
import { formatBytes } from "../output/format.ts";
import { withProgress } from "../output/progress.ts";
import { printable } from "../printable.ts";
import { configured } from "../serve/configuration.ts";
import { onDataFolder } from "./folder-flag.ts";

const EXAMPLES = `
No broker may be running on either side, and the target must be new. The source keeps its data.

Examples:
  leveret migrate --to postgres --data-dir ./leveret-data --postgres postgres://leveret@db.example.com/mq
  leveret migrate --to folder --data-dir ./from-cluster --postgres postgres://leveret@db.example.com/mq`;

interface MigrateFlags {
  readonly to: "postgres" | "folder";
  readonly postgres?: string;
}

function describeProgress(copiedBytes: number, totalBytes: number): string {
  const [copied, total] = [copiedBytes, totalBytes].map(formatBytes);
  return `Copied ${copied} of ${total} of messages (${Math.floor((100 * copiedBytes) / totalBytes)}%)`;
}

async function migrate(dataDir: string, { to, postgres }: MigrateFlags): Promise<void> {
  // Not read by Commander, whose complaint would repeat the password.
  const url =
    postgres === undefined
      ? await configured(SETTINGS.postgres, process.env)
      : SETTINGS.postgres.read(postgres, "--postgres");
  if (url === undefined) throw new CommandError(Exit.usage, "name the database with --postgres or LEVERET_POSTGRES");
  const folder = resolve(dataDir);
  if (to === "postgres" && !existsSync(join(folder, CATALOG_NAME))) {
    throw new CommandError(Exit.notFound, `${folder} is not a data folder`);
  }
  const lifecycle = new Lifecycle();
  const settings = resolveSettings({ dataDir });
  const context = { settings, lifecycle, logger: SILENT_LOGGER, clock: SYSTEM_CLOCK, exchangeTypes: {} };
  const copy = to === "postgres" ? migrateToPostgres : migrateToFolder;
  let progress: string | undefined;
  const onProgress: Progress = (copiedBytes, totalBytes) => {
    progress = describeProgress(copiedBytes, totalBytes);
  };
  await withProgress(
    () => progress ?? "Recovering the source",
    () => lifecycle.start(() => copy(context, folder, url, onProgress)),
  );
  await lifecycle.stop();
  if (progress) console.error(progress);
  const target = to === "postgres" ? "the database" : printable(folder);
  console.log(`Everything is now in ${target} too. Serve only one of the two, or messages are delivered twice.`);
}

export function define(command: Command): void {
  command
    .addOption(new Option("--to <target>", "Which way to copy.").choices(["postgres", "folder"]).makeOptionMandatory())
    .option("--postgres <url>", "The database. Default: the one that serve would use.")
    .addHelpText("after", EXAMPLES);
  onDataFolder(command, migrate);
}
