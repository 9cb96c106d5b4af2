import type { VNode } from "preact";
import { pathOf } from "../../api/paths.ts";
import type { Unroutable } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { Card } from "../../components/page.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { type Column, Table } from "../../components/table.tsx";
import { ConnectionLink, ExchangeLink, Key, When } from "../../components/values.tsx";
import { traceHref } from "./trace-address.ts";

const keyOf = ({ exchange, routing_key, user }: Unroutable): string => pathOf(exchange, routing_key, user ?? "");

export function UnroutableMessages({ vhost }: { vhost: string }): VNode {
  const reading = useRead<Unroutable[]>(pathOf("unroutable", vhost));
  const columns: Column<Unroutable>[] = [
    { title: "Exchange", kind: "text", cell: ({ exchange }) => <ExchangeLink vhost={vhost} name={exchange} /> },
    { title: "Routing key", kind: "text", cell: ({ routing_key }) => <Key value={routing_key} /> },
    { title: "User", minor: true, cell: ({ user }) => user },
    { title: "Connection", minor: true, cell: ({ connection }) => connection && <ConnectionLink name={connection} /> },
    { title: "Last seen", kind: "number", minor: true, cell: ({ timestamp }) => <When ms={timestamp} /> },
    {
      title: "Actions",
      kind: "actions",
      cell: (drop) => (
        <a href={traceHref(vhost, drop.exchange, drop.routing_key)} onClick={() => scrollTo(0, 0)}>
          Explain
        </a>
      ),
    },
  ];
  return (
    <Card title="Recently unroutable">
      <Loaded reading={reading}>
        {(drops) => (
          <Table
            columns={columns}
            rows={[...Map.groupBy(drops, keyOf).values()].flatMap((alike) => alike.slice(0, 1))}
            keyOf={keyOf}
            empty={<Empty title="Nothing has been dropped">Publishes that reach no queue are listed here.</Empty>}
          />
        )}
      </Loaded>
    </Card>
  );
}
