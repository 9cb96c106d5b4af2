import type { Command } from "commander";
import { CommandError, Exit } from "../exit.ts";
import { confirm, readPassword, YES_OPTION, type YesFlag } from "../output/ask.ts";
import { apiPlace, named, Place } from "../remote/place.ts";
import { type Call, calling, remote } from "../remote/remote-command.ts";
import { addList } from "./listing.ts";

interface User {
  readonly name: string;
  readonly tags: readonly string[];
  readonly password_hash: string;
  readonly hashing_algorithm: string;
}

type Patterns = Readonly<Record<"configure" | "write" | "read", string>>;

const EXAMPLES = [
  "leveret users add ops --tags administrator",
  "leveret users add billing < password.txt",
  "leveret users grant billing --vhost shop --configure '^billing\\.' --write '.*' --read '^billing\\.'",
  "leveret users permissions",
];

function permissionPlace(vhost: string, user: string): Place {
  return new Place(`permission of user '${user}' in vhost '${vhost}'`, ["api", "permissions", vhost, user]);
}

async function add({ api, out, flags }: Call<{ tags?: string }>, name: string, password?: string): Promise<void> {
  const place = named("user", name);
  if (await api.unless([404], api.get(place))) throw new CommandError(Exit.failed, `there is already a ${place.label}`);
  await api.send("PUT", place, { password: password ?? (await readPassword()), tags: flags.tags ?? "" });
  await out.say(`Added ${place.label}. It can use no virtual host until 'leveret users grant' says so.`);
}

async function setPassword({ api, out }: Call, name: string, password?: string): Promise<void> {
  const place = named("user", name);
  const { tags } = await api.get<User>(place);
  await api.send("PUT", place, { password: password ?? (await readPassword()), tags });
  await out.say(`Changed the password of ${place.label}.`);
}

async function setTags({ api, out }: Call, name: string, tags: string[]): Promise<void> {
  const place = named("user", name);
  const { password_hash, hashing_algorithm } = await api.get<User>(place);
  await api.send("PUT", place, { password_hash, hashing_algorithm, tags: tags.join(",") });
  await out.say(`Set the tags of ${place.label}.`);
}

async function grant({ api, out, flags, vhost }: Call<Partial<Patterns>>, user: string): Promise<void> {
  // Whoever names one right means to withhold the others.
  const rest = (flags.configure ?? flags.write ?? flags.read) === undefined ? ".*" : "";
  const { configure = rest, write = rest, read = rest } = flags;
  await api.send("PUT", permissionPlace(vhost, user), { configure, write, read });
  await out.say(
    `User '${user}' may now configure '${configure}', write '${write}' and read '${read}' in vhost '${vhost}'.`,
  );
}

async function revoke({ api, out, vhost }: Call, user: string): Promise<void> {
  await api.send("DELETE", permissionPlace(vhost, user));
  await out.say(`User '${user}' may no longer use vhost '${vhost}'.`);
}

async function remove({ api, out, flags }: Call<YesFlag>, name: string): Promise<void> {
  const place = named("user", name);
  await confirm(flags, () => `Delete ${place.label} and close its connections?`);
  await api.send("DELETE", place);
  await out.say(`Deleted ${place.label}.`);
}

export function define(command: Command): void {
  addList<User>(remote(command, EXAMPLES), {
    plural: "users",
    place: () => apiPlace("users"),
    columns: { name: (user) => user.name, tags: (user) => user.tags.join(", ") },
  });
  command
    .command("add <user> [password]")
    .description("add a user; a password that is left out is asked for, or read from standard input")
    .option("--tags <tags>", "administrator, monitoring, policymaker or management, separated by commas")
    .action(calling(add));
  command.command("password <user> [password]").description("change a password").action(calling(setPassword));
  command.command("tags <user> [tags...]").description("replace a user's tags").action(calling(setTags));
  command
    .command("grant <user>")
    .description("let a user use a virtual host: all of it, unless a pattern is given")
    .option("--configure <pattern>", "the names that it may declare and delete")
    .option("--write <pattern>", "the names that it may publish to")
    .option("--read <pattern>", "the names that it may consume from")
    .action(calling(grant));
  command.command("revoke <user>").description("take a virtual host from a user").action(calling(revoke));
  addList<Patterns & { user: string; vhost: string }>(
    command,
    {
      plural: "permissions",
      place: (vhost) => (vhost === undefined ? apiPlace("permissions") : named("vhost", vhost).at("permissions")),
      nameOf: (row) => row.user,
      columns: {
        user: (row) => row.user,
        vhost: (row) => row.vhost,
        configure: (row) => row.configure || "(none)",
        write: (row) => row.write || "(none)",
        read: (row) => row.read || "(none)",
      },
    },
    "permissions",
  );
  command
    .command("delete <user>")
    .description("delete a user")
    .option(...YES_OPTION)
    .action(calling(remove));
}
