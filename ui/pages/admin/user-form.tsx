import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { User } from "../../api/shapes.ts";
import { useApi } from "../../api/use-read.ts";
import { goTo } from "../../app/address.ts";
import { CheckField, TextField } from "../../components/fields.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";

const TAGS = new Map([
  ["management", "Uses this console, in their own virtual hosts."],
  ["policymaker", "Also sets policies there."],
  ["monitoring", "Also sees every connection, and the broker's health."],
  ["administrator", "Does everything, and manages users."],
]);

function TagFields({ tags = [] }: { tags?: readonly string[] }): VNode {
  return (
    <fieldset class="field">
      <legend>Tags</legend>
      {[...new Set([...TAGS.keys(), ...tags])].map((tag) => (
        <CheckField key={tag} label={tag} name="tags" value={tag} hint={TAGS.get(tag)} initial={tags.includes(tag)} />
      ))}
      <small>An application that only sends and receives messages needs none.</small>
    </fieldset>
  );
}

export function NewUser(): VNode {
  const api = useApi();
  async function add(values: FormValues): Promise<string> {
    const path = pathOf("users", values.text("name"));
    await api.create(path, { password: values.text("password"), tags: values.all("tags") });
    goTo(path);
    return `Added ${values.text("name")}. Now grant permissions.`;
  }
  return (
    <Action label="New user" look="primary" title="New user" action="Add" onSubmit={add}>
      <TextField label="Name" name="name" required />
      <TextField label="Password" name="password" type="password" autocomplete="new-password" required />
      <TagFields />
    </Action>
  );
}

export function EditUser({ user }: { user: User }): VNode {
  const api = useApi();
  async function save(values: FormValues): Promise<string> {
    const password = values.text("password");
    const { password_hash, hashing_algorithm } = user;
    const secret = password === "" ? { password_hash, hashing_algorithm } : { password };
    await api.change("PUT", pathOf("users", user.name), { ...secret, tags: values.all("tags") });
    return `Changed ${user.name}.`;
  }
  return (
    <Action label="Edit" title={`Edit ${user.name}`} action="Save" onSubmit={save}>
      <TextField
        label="New password"
        name="password"
        type="password"
        autocomplete="new-password"
        hint="Leave it empty to keep the present one."
      />
      <TagFields tags={user.tags} />
    </Action>
  );
}
