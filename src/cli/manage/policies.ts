import { type Command, InvalidArgumentError } from "commander";
import { formatPairs } from "../output/format.ts";
import { addPair, type Pairs } from "../remote/flags.ts";
import { inVhost, listed, type Place } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { addList } from "./listing.ts";

interface Policy {
  readonly vhost: string;
  readonly name: string;
  readonly pattern: string;
  readonly "apply-to": string;
  readonly priority: number;
  readonly definition: Pairs;
}

type PolicyCall = Call<{ operator?: true; applyTo?: string; priority?: number }>;

const EXAMPLES = [
  "leveret policies",
  "leveret policies set short-lived '^tmp\\.' message-ttl=60000 expires=600000 --apply-to queues",
  "leveret policies set cap '.*' max-length=1000000 --operator",
];

function parsePriority(given: string): number {
  if (!/^-?\d+$/.test(given)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(given);
}

function collectionOf(isOperators: boolean | undefined): string {
  return isOperators ? "operator-policies" : "policies";
}

function placeOf({ vhost, flags }: PolicyCall, name: string): Place {
  return inVhost(flags.operator ? "operator policy" : "policy", vhost, name, collectionOf(flags.operator));
}

async function set(call: PolicyCall, name: string, pattern: string, definition: Pairs): Promise<void> {
  const { applyTo, priority } = call.flags;
  const place = placeOf(call, name);
  await call.api.send("PUT", place, { pattern, definition, priority, "apply-to": applyTo });
  await call.out.say(`Set ${place.label}.`);
}

async function remove(call: PolicyCall, name: string): Promise<void> {
  const place = placeOf(call, name);
  await call.api.send("DELETE", place);
  await call.out.say(`Deleted ${place.label}.`);
}

export function define(command: Command): void {
  addList<Policy>(remote(command, EXAMPLES).option("--operator", "operator policies, which cap what others set"), {
    plural: "policies",
    place: (vhost) => listed(collectionOf(command.opts().operator), vhost),
    columns: {
      vhost: (policy) => policy.vhost,
      name: (policy) => policy.name,
      pattern: (policy) => policy.pattern,
      "applies to": (policy) => policy["apply-to"],
      priority: (policy) => policy.priority,
      definition: (policy) => formatPairs(policy.definition),
    },
  });
  command
    .command("set <policy> <pattern>")
    .argument("<name=value...>", "what the policy sets", addPair)
    .description("add or replace a policy")
    .option("--apply-to <kind>", "all, exchanges, queues, classic_queues, quorum_queues or streams")
    .option("--priority <number>", "the highest of those that match counts", parsePriority)
    .action(calling(set));
  command.command("delete <policy>").description("delete a policy").action(calling(remove));
}
