import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { Vhost, VhostLimits } from "../../api/shapes.ts";
import { useApi, useRead } from "../../api/use-read.ts";
import { hrefOf } from "../../app/address.ts";
import { countColumn } from "../../components/columns.tsx";
import { FieldGrid, SelectField, TextField } from "../../components/fields.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { Listing } from "../../components/listing.tsx";
import { PageHeader } from "../../components/page.tsx";
import { Remove } from "../../components/remove.tsx";
import { Empty } from "../../components/states.tsx";
import type { Column } from "../../components/table.tsx";
import { InlineFields } from "../../components/values.tsx";
import { plural } from "../../format.ts";
import { QUEUE_TYPES } from "../queues/declare-queue.tsx";

const LIMITS = { "max-connections": "Most connections", "max-queues": "Most queues" };

function SetVhost({ vhost, limits = {} }: { vhost?: Vhost; limits?: VhostLimits["value"] }): VNode {
  const api = useApi();
  async function save(values: FormValues): Promise<string> {
    const name = vhost?.name ?? values.text("name");
    const body = {
      description: values.text("description"),
      tags: vhost?.tags,
      default_queue_type: values.text("type"),
    };
    await (vhost ? api.change("PUT", pathOf("vhosts", name), body) : api.create(pathOf("vhosts", name), body));
    for (const limit of Object.keys(LIMITS)) {
      const [text, path] = [values.text(limit), pathOf("vhost-limits", name, limit)];
      if (text !== "") await api.change("PUT", path, { value: Number(text) });
      else if (limit in limits) await api.change("DELETE", path);
    }
    return `Saved the virtual host ${name}.`;
  }
  const title = vhost ? `Edit ${vhost.name}` : "New virtual host";
  return (
    <Action
      label={vhost ? "Edit" : title}
      look={vhost ? "quiet" : "primary"}
      title={title}
      action="Save"
      onSubmit={save}
    >
      {!vhost && <TextField label="Name" name="name" required />}
      <TextField label="Description" name="description" initial={vhost?.description} />
      <SelectField
        label="Default queue type"
        name="type"
        options={QUEUE_TYPES}
        initial={QUEUE_TYPES.find((type) => type === vhost?.default_queue_type)}
      />
      <FieldGrid>
        {Object.entries(LIMITS).map(([limit, label]) => (
          <TextField
            key={limit}
            label={label}
            name={limit}
            type="number"
            min={-1}
            placeholder="No limit"
            initial={`${limits[limit] ?? ""}`}
          />
        ))}
      </FieldGrid>
    </Action>
  );
}

export function VhostsPage(): VNode {
  const allLimits = useRead<VhostLimits[]>("vhost-limits").data;
  const limitsOf = ({ name }: Vhost): VhostLimits["value"] =>
    allLimits?.find(({ vhost }) => vhost === name)?.value ?? {};
  const columns: Column<Vhost>[] = [
    {
      title: "Name",
      kind: "text",
      sort: "name",
      cell: ({ name }) => <a href={hrefOf("queues", { vhost: name })}>{name}</a>,
    },
    { title: "Description", kind: "text", minor: true, cell: ({ description }) => description },
    { title: "Limits", kind: "text", minor: true, cell: (vhost) => <InlineFields fields={limitsOf(vhost)} /> },
    countColumn("Messages", "messages"),
    {
      title: "Actions",
      kind: "actions",
      cell: (vhost) => (
        <>
          {allLimits && <SetVhost vhost={vhost} limits={limitsOf(vhost)} />}
          <Remove look="quiet" path={pathOf("vhosts", vhost.name)} subject={`the virtual host ${vhost.name}`}>
            <strong>{plural(vhost.messages ?? 0, "message")} will be lost for good</strong>, with every queue, exchange,
            policy and permission in it. Its connections will be closed.
          </Remove>
        </>
      ),
    },
  ];
  return (
    <>
      <PageHeader title="Virtual hosts">
        <SetVhost />
      </PageHeader>
      <Listing
        noun="virtual hosts"
        path="vhosts"
        isBrokerWide
        columns={columns}
        empty={<Empty title="No virtual hosts">Add one: queues and exchanges live in them.</Empty>}
      />
    </>
  );
}
