import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { Permission, TopicPermission } from "../../api/shapes.ts";
import { useApi, useRead } from "../../api/use-read.ts";
import { TextField, VhostField } from "../../components/fields.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { Card } from "../../components/page.tsx";
import { Remove } from "../../components/remove.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { Key } from "../../components/values.tsx";

type Grant = Partial<Permission & TopicPermission> & Pick<Permission, "vhost">;

const KINDS = {
  permissions: {
    title: "Permissions",
    add: "Grant",
    rights: { configure: "Configure", write: "Write", read: "Read" },
    explanation: "Each is a regular expression for the names of queues and exchanges. Empty allows none.",
    meaningOfNone: "This user cannot connect. Choose Grant to give access to a virtual host.",
    afterRevoking: "The user will no longer be able to use this virtual host, even on connections that are open.",
  },
  "topic-permissions": {
    title: "Topic permissions",
    add: "Restrict",
    rights: { write: "Write", read: "Read" },
    explanation: "Each is a regular expression for the routing keys on one topic exchange. Empty allows none.",
    meaningOfNone: "This user may use any routing key on the exchanges that the permissions above allow.",
    afterRevoking: "The user will be able to use any routing key on this exchange.",
  },
} as const;

interface PermissionsProps {
  readonly user: string;
  readonly kind: keyof typeof KINDS;
}

function rightsOf(kind: PermissionsProps["kind"]): ["configure" | "write" | "read", string][] {
  return Object.entries(KINDS[kind].rights) as ReturnType<typeof rightsOf>;
}

function SetGrant({ user, kind, grant }: PermissionsProps & { grant?: Grant }): VNode {
  const api = useApi();
  const { title, add, explanation } = KINDS[kind];
  async function save(values: FormValues): Promise<string> {
    const patterns = Object.fromEntries(rightsOf(kind).map(([right]) => [right, values.text(right)]));
    const exchange = values.text("exchange") || undefined;
    await api.change("PUT", pathOf(kind, values.text("vhost"), user), { ...patterns, exchange });
    return `Set the permissions of ${user}.`;
  }
  return (
    <Action
      label={grant ? "Edit" : add}
      look={grant && "quiet"}
      title={`${title} of ${user}`}
      action="Save"
      onSubmit={save}
    >
      <p>{explanation}</p>
      <VhostField fixed={grant?.vhost} />
      {kind === "topic-permissions" && (
        <TextField label="Exchange" name="exchange" initial={grant?.exchange} readOnly={Boolean(grant)} required />
      )}
      {rightsOf(kind).map(([right, label]) => (
        <TextField key={right} label={label} name={right} initial={grant?.[right] ?? ".*"} />
      ))}
    </Action>
  );
}

export function Permissions({ user, kind }: PermissionsProps): VNode {
  const { title, meaningOfNone, afterRevoking } = KINDS[kind];
  const reading = useRead<Grant[]>(pathOf("users", user, kind));
  const pathFor = ({ vhost, exchange }: Grant): string => pathOf(kind, vhost, user, ...(exchange ? [exchange] : []));
  const columns: (Column<Grant> | false)[] = [
    { title: "Virtual host", kind: "text", cell: ({ vhost }) => vhost },
    kind === "topic-permissions" && { title: "Exchange", kind: "text", cell: ({ exchange }) => exchange },
    ...rightsOf(kind).map(
      ([right, label]): Column<Grant> => ({
        title: label,
        kind: "text",
        cell: (grant) => <Key value={grant[right] ?? ""} />,
      }),
    ),
    {
      title: "Actions",
      kind: "actions",
      cell: (grant) => (
        <>
          <SetGrant user={user} kind={kind} grant={grant} />
          <Remove
            verb="Remove"
            look="quiet"
            path={pathFor(grant)}
            subject={`the ${title.toLowerCase()} of ${user} in ${grant.vhost}`}
          >
            {afterRevoking}
          </Remove>
        </>
      ),
    },
  ];
  return (
    <Card title={title} actions={<SetGrant user={user} kind={kind} />}>
      <Loaded reading={reading}>
        {(grants) => (
          <Table columns={columns} rows={grants} keyOf={pathFor} empty={<Empty title="None">{meaningOfNone}</Empty>} />
        )}
      </Loaded>
    </Card>
  );
}
