import { isDeepStrictEqual } from "node:util";
import type { Command } from "commander";
import { CommandError, Exit } from "../exit.ts";
import { exchangeName, formatPairs } from "../output/format.ts";
import { addPair, type Pairs } from "../remote/flags.ts";
import { listed, Place } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { addList } from "./listing.ts";

export interface Binding {
  readonly vhost: string;
  readonly source: string;
  readonly destination: string;
  readonly destination_type: string;
  readonly routing_key: string;
  readonly arguments: Pairs;
  readonly properties_key: string;
}

type BindingCall = Call<{ toExchange?: true; arg?: Pairs }>;

const EXAMPLES = [
  "leveret bindings --name orders",
  "leveret bindings add events orders 'order.*'",
  "leveret bindings add by-region eu --arg x-match=all --arg region=eu",
];

function between({ vhost, flags }: BindingCall, source: string, destination: string): Place {
  const label = `exchange '${source}' or no ${flags.toExchange ? "exchange" : "queue"} '${destination}' in vhost '${vhost}'`;
  return new Place(label, ["api", "bindings", vhost, "e", source, flags.toExchange ? "e" : "q", destination]);
}

async function add(call: BindingCall, source: string, destination: string, key = ""): Promise<void> {
  await call.api.send("POST", between(call, source, destination), {
    routing_key: key,
    arguments: call.flags.arg ?? {},
  });
  await call.out.say(`Bound '${destination}' to '${source}' with key '${key}'.`);
}

async function remove(call: BindingCall, source: string, destination: string, key = ""): Promise<void> {
  const place = between(call, source, destination);
  const binding = (await call.api.get<Binding[]>(place)).find(
    (each) => each.routing_key === key && isDeepStrictEqual(each.arguments, call.flags.arg ?? {}),
  );
  if (binding === undefined) {
    throw new CommandError(
      Exit.notFound,
      `'${destination}' is not bound to '${source}' with key '${key}' and those arguments`,
    );
  }
  await call.api.send("DELETE", place.at(binding.properties_key));
  await call.out.say(`Unbound '${destination}' from '${source}' with key '${key}'.`);
}

export function define(command: Command): void {
  addList<Binding>(remote(command, EXAMPLES), {
    plural: "bindings",
    place: (vhost) => listed("bindings", vhost),
    nameOf: ({ source, destination }) => `${source}\n${destination}`,
    columns: {
      vhost: (binding) => binding.vhost,
      source: (binding) => exchangeName(binding.source),
      kind: (binding) => binding.destination_type,
      destination: (binding) => binding.destination,
      key: (binding) => binding.routing_key,
      arguments: (binding) => formatPairs(binding.arguments),
    },
  });
  for (const [name, summary, run] of [
    ["add", "bind a queue to an exchange", add],
    ["delete", "remove a binding", remove],
  ] as const) {
    command
      .command(`${name} <exchange> <destination> [key]`)
      .description(summary)
      .option("--to-exchange", "the destination is an exchange")
      .option("--arg <name=value>", "an argument (repeatable)", addPair)
      .action(calling(run));
  }
}
