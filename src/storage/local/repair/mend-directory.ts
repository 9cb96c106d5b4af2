import { randomUUID } from "node:crypto";
import { Draft, Tables } from "../../../broker/access/records.ts";
import type { CatalogChanges } from "../../backend.ts";
import { DIRECTORY_NAME } from "../local-directory.ts";
import { readDatabase } from "./read-database.ts";
import type { Report } from "./report.ts";

export interface Mended {
  /** The damaged database with its write-ahead log applied. */
  readonly oldImage: Buffer;
  readonly rows: CatalogChanges;
}

/** Returns the rows for a new directory, unless the one that is there is sound. It changes nothing. */
export async function mendDirectory(folder: string, report: Report): Promise<Mended | undefined> {
  const { image, rows, damage } = await readDatabase(folder, DIRECTORY_NAME);
  if (damage === undefined) return undefined;
  report.damage.push(damage);
  report.consequences.push(
    "Users, permissions and policies in the damaged part of the directory are lost, or are as they were earlier. " +
      "Review them, or import your definitions again. No message is lost by that.",
  );

  const tables = new Tables();
  for (const change of tables.changesToward(rows)) tables.apply(change);
  const draft = new Draft(tables);
  // Under the old origin, a virtual host whose row is lost would pass for a deleted one, and its messages be dropped.
  if (tables.list("user").some(({ tags }) => tags.includes("administrator"))) {
    draft.put("origin", { id: randomUUID(), vhostsMade: 0 });
  } else {
    draft.remove("origin");
    report.consequences.push("No administrator is left, so the next start makes the default user.");
  }
  return { oldImage: image, rows: new Map([...rows, ...draft.rows]) };
}
