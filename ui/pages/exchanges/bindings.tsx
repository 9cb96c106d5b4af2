import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { DEFAULT_EXCHANGE, exchangePath, pathOf, queuePath, type Resource } from "../../api/paths.ts";
import type { Binding } from "../../api/shapes.ts";
import { useApi, useRead } from "../../api/use-read.ts";
import { PairsField, SelectField, TextField } from "../../components/fields.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { NameField } from "../../components/name-field.tsx";
import { Badge, Card } from "../../components/page.tsx";
import { Remove } from "../../components/remove.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { ExchangeLink, InlineFields, Key, QueueLink } from "../../components/values.tsx";

const REFRESH_MS = 10_000;

/** Which end of the bindings the page's queue or exchange is. */
type End = "queue" | "destination" | "source";
type Ends = Pick<Binding, "vhost" | "source" | "destination" | "destination_type">;

interface BindingsProps {
  readonly of: Resource;
  readonly end: End;
}

const WORDS = {
  queue: ["Bindings", "Only the default exchange reaches this queue, with its name as the key."],
  destination: ["Bindings to this exchange", "No other exchange routes to this one."],
  source: ["Bindings from this exchange", "Messages published here reach no queue. Choose Bind to add one."],
} as const;

function bindingsPath({ vhost, source, destination, destination_type }: Ends, ...rest: string[]): string {
  return pathOf(
    "bindings",
    vhost,
    "e",
    source || DEFAULT_EXCHANGE,
    destination_type === "queue" ? "q" : "e",
    destination,
    ...rest,
  );
}

export function Destination({ vhost, destination, destination_type }: Omit<Ends, "source">): VNode {
  if (destination_type === "queue") return <QueueLink vhost={vhost} name={destination} />;
  return (
    <>
      <ExchangeLink vhost={vhost} name={destination} /> <Badge>exchange</Badge>
    </>
  );
}

function DestinationFields({ vhost }: { vhost: string }): VNode {
  const [kind, setKind] = useState("queue");
  return (
    <>
      <SelectField label="To" name="kind" options={["queue", "exchange"]} onChange={setKind} />
      <NameField label="Name" name="other" among={kind === "queue" ? "queues" : "exchanges"} vhost={vhost} required />
    </>
  );
}

function Bind({ of: { vhost, name }, end }: BindingsProps): VNode {
  const api = useApi();
  function endsOf(values: FormValues): Ends {
    const other = values.text("other");
    if (end === "source") {
      return { vhost, source: name, destination: other, destination_type: values.text("kind") as "queue" | "exchange" };
    }
    return { vhost, source: other, destination: name, destination_type: end === "queue" ? "queue" : "exchange" };
  }
  async function bind(values: FormValues): Promise<string> {
    const ends = endsOf(values);
    await api.change("POST", bindingsPath(ends), {
      routing_key: values.text("key"),
      arguments: values.pairs("arguments"),
    });
    return `Bound ${ends.destination} to ${ends.source}.`;
  }
  return (
    <Action label="Bind" title={`New binding ${end === "source" ? "from" : "to"} ${name}`} onSubmit={bind}>
      {end === "source" ? (
        <DestinationFields vhost={vhost} />
      ) : (
        <NameField label="From exchange" name="other" among="exchanges" vhost={vhost} required />
      )}
      <TextField
        label="Binding key"
        name="key"
        hint="On a topic exchange, * stands for one word and # for any number."
      />
      <PairsField label="Arguments" name="arguments" noun="argument" suggestions={["x-match"]} />
    </Action>
  );
}

function Unbind({ binding }: { binding: Binding }): VNode {
  return (
    <Remove verb="Remove" look="quiet" path={bindingsPath(binding, binding.properties_key)} subject="the binding">
      Messages that {binding.source} routes by <Key value={binding.routing_key} /> will no longer reach{" "}
      {binding.destination}. <strong>Those that match no other binding will be dropped.</strong>
    </Remove>
  );
}

export function Bindings({ of, end }: BindingsProps): VNode {
  const path = end === "queue" ? queuePath(of, "bindings") : exchangePath(of, "bindings", end);
  const reading = useRead<Binding[]>(path, { everyMs: REFRESH_MS });
  const [title, meaningOfNone] = WORDS[end];
  const hasArguments = reading.data?.some((binding) => Object.keys(binding.arguments).length > 0) ?? false;
  const columns: (Column<Binding> | false)[] = [
    end === "source"
      ? { title: "To", kind: "text", cell: (binding) => <Destination {...binding} /> }
      : { title: "From", kind: "text", cell: ({ vhost, source }) => <ExchangeLink vhost={vhost} name={source} /> },
    { title: "Key", kind: "text", cell: ({ routing_key }) => <Key value={routing_key} /> },
    hasArguments && {
      title: "Arguments",
      kind: "text",
      cell: (binding) => <InlineFields fields={binding.arguments} />,
    },
    { title: "Actions", kind: "actions", cell: (binding) => <Unbind binding={binding} /> },
  ];
  return (
    <Card title={title} actions={<Bind of={of} end={end} />}>
      <Loaded reading={reading}>
        {(bindings) => (
          <Table
            columns={columns}
            rows={bindings.filter(({ source }) => source !== "")}
            keyOf={(binding) => bindingsPath(binding, binding.properties_key)}
            empty={<Empty title="No bindings">{meaningOfNone}</Empty>}
          />
        )}
      </Loaded>
    </Card>
  );
}
