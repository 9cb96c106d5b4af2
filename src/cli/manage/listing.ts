import type { Command } from "commander";
import type { Columns } from "../output/table.ts";
import type { Place } from "../remote/place.ts";
import { type Call, calling } from "../remote/remote-command.ts";

interface ListFlags {
  readonly name?: string;
  readonly sort?: string;
  readonly reverse?: true;
}

export interface Listing<Row> {
  readonly plural: string;
  /** `vhost` is undefined for all of them. */
  place(vhost: string | undefined): Place;
  readonly columns: Columns<Row>;
  /** What `--name` looks in, if not the row's name. */
  nameOf?(row: Row): string;
}

async function list<Row>({ api, out, flags }: Call<ListFlags>, listing: Listing<Row>): Promise<void> {
  const { plural, place, columns, nameOf = (row) => (row as { name: string }).name } = listing;
  const all = await api.get<Row[]>(place(flags.vhost).with({ sort: flags.sort }));
  const wanted = flags.name?.toLowerCase();
  const rows = wanted ? all.filter((row) => nameOf(row).toLowerCase().includes(wanted)) : all;
  await out.table(flags.reverse ? rows.reverse() : rows, plural, columns);
}

/** Adds a subcommand that lists things. The one called `list` is what its parent does alone. */
export function addList<Row>(parent: Command, listing: Listing<Row>, name = "list"): void {
  const isDefault = name === "list";
  parent
    .command(name, { isDefault })
    .description(`list ${listing.plural}${isDefault ? " (the default)" : ""}`)
    .option("--name <text>", "only those whose name contains this")
    .option("--sort <field>", "sort by a field of the JSON")
    .option("--reverse", "the last first")
    .configureOutput({
      // Commander hands the default subcommand whatever it does not know, a mistyped subcommand too.
      outputError(message, write) {
        const names = parent.commands.map((command) => command.name()).join(", ");
        const isSlip = isDefault && message.includes("too many arguments");
        write(isSlip ? `error: unknown command; 'leveret ${parent.name()}' has ${names}\n` : message);
      },
    })
    .action(calling((call: Call<ListFlags>) => list(call, listing)));
}
