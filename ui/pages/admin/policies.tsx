import type { VNode } from "preact";
import { collectionPath, pathOf } from "../../api/paths.ts";
import type { Policy } from "../../api/shapes.ts";
import { useApi, useRead } from "../../api/use-read.ts";
import { hasRole, useSession, useVhostFilter } from "../../app/session.ts";
import { unsorted } from "../../components/columns.tsx";
import { FieldGrid, PairsField, SelectField, TextField, VhostField } from "../../components/fields.tsx";
import { useVhostColumn, VhostFilter } from "../../components/filters.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { Card, PageHeader } from "../../components/page.tsx";
import { Remove } from "../../components/remove.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { Table } from "../../components/table.tsx";
import { InlineFields, Key } from "../../components/values.tsx";
import { SETTINGS } from "../queues/settings-catalog.ts";

const QUEUE_TARGETS = ["queues", "classic_queues", "quorum_queues", "streams"];
const KEYS = [...SETTINGS.map(({ argument }) => argument.replace(/^x-/, "")), "alternate-exchange"];

const KINDS = {
  policies: {
    title: "Policies",
    noun: "policy",
    targets: [...QUEUE_TARGETS, "exchanges", "all"],
    purpose: "A policy gives limits, dead-lettering or retries to every queue whose name matches.",
  },
  "operator-policies": {
    title: "Operator policies",
    noun: "operator policy",
    targets: QUEUE_TARGETS,
    purpose: "An operator policy sets ceilings that neither applications nor other policies can raise.",
  },
} as const;

type Kind = keyof typeof KINDS;

function SetPolicy({ kind, policy }: { kind: Kind; policy?: Policy }): VNode {
  const api = useApi();
  const { noun, targets } = KINDS[kind];
  async function save(values: FormValues): Promise<string> {
    const name = policy?.name ?? values.text("name");
    const path = pathOf(kind, values.text("vhost"), name);
    const body = {
      pattern: values.text("pattern"),
      "apply-to": values.text("target"),
      priority: Number(values.text("priority")),
      definition: values.pairs("definition"),
    };
    await (policy ? api.change("PUT", path, body) : api.create(path, body));
    return `Saved the ${noun} ${name}.`;
  }
  const title = policy ? `Edit ${policy.name}` : `New ${noun}`;
  return (
    <Action label={policy ? "Edit" : title} look={policy && "quiet"} title={title} action="Save" onSubmit={save}>
      <p>
        It applies at once. <strong>A time to live or a length limit can drop messages that are already queued.</strong>
      </p>
      {!policy && <TextField label="Name" name="name" required />}
      <VhostField fixed={policy?.vhost} />
      <TextField
        label="Pattern"
        name="pattern"
        initial={policy?.pattern}
        required={!policy}
        hint="A regular expression for names, such as ^orders\."
      />
      <FieldGrid>
        <SelectField label="Applies to" name="target" options={targets} initial={policy?.["apply-to"]} />
        <TextField
          label="Priority"
          name="priority"
          type="number"
          initial={`${policy?.priority ?? 0}`}
          hint="Only the highest match applies."
        />
      </FieldGrid>
      <PairsField
        label="Definition"
        name="definition"
        noun="setting"
        initial={policy?.definition ?? { "": "" }}
        suggestions={KEYS}
      />
    </Action>
  );
}

function Policies({ kind, mayChange }: { kind: Kind; mayChange: boolean }): VNode {
  const { title, noun, purpose } = KINDS[kind];
  const reading = useRead<Policy[]>(collectionPath(kind, useVhostFilter()));
  const pathFor = ({ vhost, name }: Policy): string => pathOf(kind, vhost, name);
  const columns = unsorted<Policy>([
    { title: "Name", kind: "text", cell: ({ name }) => name },
    useVhostColumn(),
    { title: "Pattern", kind: "text", cell: ({ pattern }) => <Key value={pattern} /> },
    { title: "Applies to", minor: true, cell: (policy) => policy["apply-to"].replace("_", " ") },
    { title: "Definition", kind: "text", minor: true, cell: ({ definition }) => <InlineFields fields={definition} /> },
    { title: "Priority", kind: "number", minor: true, cell: ({ priority }) => priority },
    mayChange && {
      title: "Actions",
      kind: "actions",
      cell: (policy) => (
        <>
          <SetPolicy kind={kind} policy={policy} />
          <Remove look="quiet" path={pathFor(policy)} subject={`the ${noun} ${policy.name}`}>
            What it matches will lose these settings at once: <InlineFields fields={policy.definition} />
          </Remove>
        </>
      ),
    },
  ]);
  return (
    <Card title={title} actions={mayChange && <SetPolicy kind={kind} />}>
      <Loaded reading={reading}>
        {(rows) => (
          <Table columns={columns} rows={rows} keyOf={pathFor} empty={<Empty title="None yet">{purpose}</Empty>} />
        )}
      </Loaded>
    </Card>
  );
}

export function PoliciesPage(): VNode {
  return (
    <>
      <PageHeader title="Policies">
        <VhostFilter />
      </PageHeader>
      <Policies kind="policies" mayChange />
      <Policies kind="operator-policies" mayChange={hasRole(useSession().user, "administrator")} />
    </>
  );
}
