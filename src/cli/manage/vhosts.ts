import type { Command } from "commander";
import { confirm, YES_OPTION, type YesFlag } from "../output/ask.ts";
import { formatCount } from "../output/format.ts";
import { apiPlace, named } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { addList } from "./listing.ts";

interface Vhost {
  readonly name: string;
  readonly description?: string;
  readonly tags?: readonly string[];
  readonly default_queue_type?: string;
  readonly messages?: number;
}

async function add({ api, out, flags }: Call<{ description?: string }>, name: string): Promise<void> {
  const place = named("vhost", name);
  // A PUT replaces every setting, so one that exists is given its own again.
  const existing = await api.unless([404], api.get<Vhost>(place));
  await api.send("PUT", place, {
    description: flags.description ?? existing?.description,
    tags: existing?.tags,
    default_queue_type: existing?.default_queue_type,
  });
  await out.say(`${existing ? "Updated" : "Added"} ${place.label}.`);
}

async function remove({ api, out, flags }: Call<YesFlag>, name: string): Promise<void> {
  const place = named("vhost", name);
  await confirm(flags, async () => {
    const { messages = 0 } = await api.get<Vhost>(place);
    return `Delete ${place.label} with its queues and ${formatCount(messages, "message")}?`;
  });
  await api.send("DELETE", place);
  await out.say(`Deleted ${place.label}.`);
}

export function define(command: Command): void {
  addList<Vhost>(remote(command, ["leveret vhosts", "leveret vhosts add shop --description 'The web shop'"]), {
    plural: "virtual hosts",
    place: () => apiPlace("vhosts"),
    columns: {
      name: (vhost) => vhost.name,
      messages: (vhost) => vhost.messages,
      description: (vhost) => vhost.description,
    },
  });
  command
    .command("add <vhost>")
    .description("add a virtual host")
    .option("--description <text>", "what it is for")
    .action(calling(add));
  command
    .command("delete <vhost>")
    .description("delete a virtual host and all that it holds")
    .option(...YES_OPTION)
    .action(calling(remove));
}
