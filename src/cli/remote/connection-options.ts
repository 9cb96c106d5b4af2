import { Option } from "commander";
import { DURATION } from "../../server/settings/kinds.ts";
import { parserOf } from "./flags.ts";

const TIMEOUT_MS = 60_000;

/** The options that say which broker to talk to, and as whom. Each takes a value. */
export function connectionOptions(): Option[] {
  return [
    new Option("--url <url>", "the broker's HTTP address (default: the broker on this machine)").env("LEVERET_URL"),
    new Option("-u, --user <name>", "who to log in as").env("LEVERET_USER"),
    new Option("-p, --password <text>", "that user's password").env("LEVERET_PASSWORD"),
    new Option("--vhost <name>", "the virtual host"),
    new Option("--ca <file>", "trust this authority for HTTPS"),
    new Option("--cert <file>", "a client certificate"),
    new Option("--key <file>", "the client certificate's key"),
    new Option("--timeout <duration>", "give up on a silent broker")
      .argParser(parserOf(DURATION))
      .default(TIMEOUT_MS, "60s"),
  ];
}
