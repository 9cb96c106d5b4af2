import type { Command } from "commander";
import { exchangeName, formatPairs } from "../output/format.ts";
import { printable } from "../printable.ts";
import { addPair, type Pairs } from "../remote/flags.ts";
import { exchangePlace } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import type { Binding } from "./bindings.ts";

interface Step {
  readonly exchange: string;
  readonly type: string;
  readonly matched: readonly Binding[];
  readonly near_misses: readonly (Binding & { readonly reason: string })[];
  readonly alternate?: string;
  readonly notes?: readonly string[];
}

interface Explanation {
  readonly queues: readonly string[];
  readonly steps: readonly Step[];
}

function describe({ destination_type: kind, destination, routing_key: key, arguments: args }: Binding): string {
  return `${kind} '${destination}' by key '${key}' ${formatPairs(args)}`.trimEnd();
}

function stepLines({ exchange, type, matched, near_misses: missed, alternate, notes = [] }: Step): string[] {
  return [
    `Exchange ${exchangeName(exchange)} (${type})`,
    ...(matched.length > 0 ? matched.map((binding) => `  matches  ${describe(binding)}`) : ["  no binding matches"]),
    ...missed.map((binding) => `  misses   ${describe(binding)}: ${binding.reason}`),
    ...notes.map((note) => `  ${note}`),
    ...(alternate ? [`  goes on to the alternate exchange '${alternate}'`] : []),
  ];
}

async function explain(
  { api, out, flags, vhost }: Call<{ header?: Pairs }>,
  exchange: string,
  key = "",
): Promise<void> {
  const place = exchangePlace(vhost, exchange).at("explain");
  const answer = await api.send<Explanation>("POST", place, { routing_key: key, headers: flags.header });
  const { queues, steps } = answer;
  const verdict = queues.length > 0 ? `It would go to: ${queues.join(", ")}` : "It would go to no queue.";
  await out.show(answer, () => [...steps.flatMap(stepLines), verdict].map(printable));
}

export function define(command: Command): void {
  remote(command, ["leveret explain events order.paid", "leveret explain by-region --header region=eu"])
    .argument("<exchange>")
    .argument("[key]", "the routing key")
    .option("-H, --header <name=value>", "a header (repeatable)", addPair)
    .action(calling(explain));
}
