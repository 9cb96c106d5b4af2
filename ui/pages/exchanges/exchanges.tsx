import type { VNode } from "preact";
import { collectionPath, exchangePath } from "../../api/paths.ts";
import type { Exchange, Overview } from "../../api/shapes.ts";
import { useApi, useRead } from "../../api/use-read.ts";
import { goTo } from "../../app/address.ts";
import { useVhostFilter } from "../../app/session.ts";
import { rateColumn } from "../../components/columns.tsx";
import { CheckField, PairsField, SelectField, TextField, VhostField } from "../../components/fields.tsx";
import { useVhostColumn } from "../../components/filters.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { Listing } from "../../components/listing.tsx";
import { Flags, PageHeader } from "../../components/page.tsx";
import { Empty } from "../../components/states.tsx";
import type { Column } from "../../components/table.tsx";
import { ExchangeLink } from "../../components/values.tsx";

const ARGUMENTS = ["alternate-exchange", "x-delayed-type", "hash-header"];

export const unusualFlagsOf = ({ durable, auto_delete, internal }: Exchange): (string | false)[] => [
  !durable && "transient",
  auto_delete && "auto-delete",
  internal && "internal",
];

function TypeField(): VNode {
  const types = useRead<Overview>("overview", { everyMs: Infinity }).data?.exchange_types ?? [{ name: "direct" }];
  return <SelectField label="Type" name="type" initial="direct" options={types.map(({ name }) => name)} />;
}

function DeclareExchange(): VNode {
  const api = useApi();
  async function declare(values: FormValues): Promise<string> {
    const path = exchangePath({ vhost: values.text("vhost"), name: values.text("name") });
    await api.create(path, {
      type: values.text("type"),
      durable: values.isChecked("durable"),
      auto_delete: values.isChecked("autoDelete"),
      internal: values.isChecked("internal"),
      arguments: values.pairs("arguments"),
    });
    goTo(path);
    return `Declared ${values.text("name")}.`;
  }
  return (
    <Action label="New exchange" look="primary" title="New exchange" action="Declare" onSubmit={declare}>
      <TextField label="Name" name="name" required />
      <VhostField />
      <TypeField />
      <CheckField label="Durable" name="durable" hint="It survives a restart." initial />
      <CheckField label="Auto-delete" name="autoDelete" hint="It goes when its last binding does." />
      <CheckField label="Internal" name="internal" hint="Only other exchanges can send to it." />
      <PairsField label="Arguments" name="arguments" noun="argument" suggestions={ARGUMENTS} />
    </Action>
  );
}

export function ExchangesPage(): VNode {
  const columns: (Column<Exchange> | false)[] = [
    {
      title: "Name",
      kind: "name",
      sort: "name",
      cell: (exchange) => (
        <span class="named">
          <ExchangeLink {...exchange} /> <Flags flags={unusualFlagsOf(exchange)} />
        </span>
      ),
    },
    useVhostColumn(),
    { title: "Type", sort: "type", cell: ({ type }) => type },
    { ...rateColumn("In", "publish_in"), minor: false },
    rateColumn("Out", "publish_out"),
  ];
  return (
    <>
      <PageHeader title="Exchanges">
        <DeclareExchange />
      </PageHeader>
      <Listing
        noun="exchanges"
        path={collectionPath("exchanges", useVhostFilter())}
        columns={columns}
        empty={
          <Empty title="No exchanges that you may see">Ask an administrator for permissions in a virtual host.</Empty>
        }
      />
    </>
  );
}
