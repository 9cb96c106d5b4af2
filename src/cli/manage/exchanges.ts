import type { Command } from "commander";
import { confirm, YES_OPTION, type YesFlag } from "../output/ask.ts";
import { exchangeName, formatPairs, formatTraits } from "../output/format.ts";
import { addPair, type Pairs } from "../remote/flags.ts";
import { exchangePlace, listed } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { addList } from "./listing.ts";

interface Exchange {
  readonly vhost: string;
  readonly name: string;
  readonly type: string;
  readonly durable: boolean;
  readonly auto_delete: boolean;
  readonly internal: boolean;
  readonly arguments: Pairs;
  readonly policy?: string | null;
}

interface DeclareFlags {
  readonly type: string;
  readonly arg?: Pairs;
  readonly internal?: true;
  readonly transient?: true;
}

async function declare({ api, out, flags, vhost }: Call<DeclareFlags>, name: string): Promise<void> {
  const { type, arg = {}, internal = false, transient } = flags;
  const place = exchangePlace(vhost, name);
  await api.send("PUT", place, { type, durable: !transient, internal, arguments: arg });
  await out.say(`Declared ${place.label}.`);
}

async function remove({ api, out, flags, vhost }: Call<YesFlag & { ifUnused?: true }>, name: string): Promise<void> {
  const place = exchangePlace(vhost, name);
  await confirm(flags, () => `Delete ${place.label} and its bindings?`);
  await api.send("DELETE", place.with({ "if-unused": flags.ifUnused }));
  await out.say(`Deleted ${place.label}.`);
}

export function define(command: Command): void {
  addList<Exchange>(remote(command, ["leveret exchanges", "leveret exchanges declare events --type topic"]), {
    plural: "exchanges",
    place: (vhost) => listed("exchanges", vhost),
    columns: {
      vhost: (exchange) => exchange.vhost,
      name: (exchange) => exchangeName(exchange.name),
      type: (exchange) => exchange.type,
      policy: (exchange) => exchange.policy,
      notes: ({ durable, auto_delete, internal }) =>
        formatTraits({ transient: !durable, "auto-delete": auto_delete, internal }),
      arguments: (exchange) => formatPairs(exchange.arguments),
    },
  });
  command
    .command("declare <exchange>")
    .description("make an exchange")
    .option("--type <type>", "direct, fanout, topic, headers or another", "direct")
    .option("--arg <name=value>", "an argument (repeatable)", addPair)
    .option("--internal", "take messages only from other exchanges")
    .option("--transient", "do not keep it over a restart")
    .action(calling(declare));
  command
    .command("delete <exchange>")
    .description("delete an exchange and its bindings")
    .option("--if-unused", "only if nothing is bound to it")
    .option(...YES_OPTION)
    .action(calling(remove));
}
