import type { VNode } from "preact";
import { exchangePath, type Resource, withQuery } from "../../api/paths.ts";
import type { Exchange } from "../../api/shapes.ts";
import { useRead } from "../../api/use-read.ts";
import { Chart } from "../../charts/chart.tsx";
import { RangeSwitch, useHistoryQuery } from "../../charts/range.tsx";
import { rateLine } from "../../charts/traffic.tsx";
import { Card, Flags, PageHeader } from "../../components/page.tsx";
import { Remove } from "../../components/remove.tsx";
import { Empty, Loaded } from "../../components/states.tsx";
import { InlineFields } from "../../components/values.tsx";
import { exchangeLabel } from "../../format.ts";
import { traceHref } from "../topology/trace-address.ts";
import { Bindings } from "./bindings.tsx";
import { unusualFlagsOf } from "./exchanges.tsx";
import { Publish } from "./publish.tsx";

function DeleteExchange({ exchange }: { exchange: Exchange }): VNode {
  return (
    <Remove path={exchangePath(exchange)} subject={`the exchange ${exchange.name}`} thenGoTo="exchanges">
      <strong>Its bindings will be lost</strong>
      {exchange.type === "x-delayed-message" && ", with every message that it is delaying"}, and publishing to it will
      fail. Messages that are already in queues are kept.
    </Remove>
  );
}

function ExchangeView({ exchange }: { exchange: Exchange }): VNode {
  const { name, vhost, policy, message_stats: stats } = exchange;
  const isBuiltIn = name === "" || name.startsWith("amq.");
  const rates = [
    rateLine("In", "teal", stats?.publish_in_details),
    { ...rateLine("Out", "blue", stats?.publish_out_details), isDashed: true },
  ];
  const detail = (
    <>
      <Flags flags={[exchange.type, ...unusualFlagsOf(exchange), Boolean(policy) && `policy ${policy}`]} />
      in virtual host {vhost} <InlineFields fields={exchange.arguments} />
    </>
  );
  return (
    <>
      <PageHeader title={exchangeLabel(name)} parent={{ title: "Exchanges", path: "exchanges" }} detail={detail}>
        <RangeSwitch />
        <a class="button" href={traceHref(vhost, name)}>
          Trace a key
        </a>
        {!exchange.internal && <Publish exchange={exchange} />}
        {!isBuiltIn && <DeleteExchange exchange={exchange} />}
      </PageHeader>
      <Chart title="Message rates" unit="rate" lines={rates} />
      {name === "" ? (
        <Card title="Bindings">
          <Empty title="Every queue is bound by its own name">The default exchange can have no other bindings.</Empty>
        </Card>
      ) : (
        <>
          <Bindings of={exchange} end="source" />
          <Bindings of={exchange} end="destination" />
        </>
      )}
    </>
  );
}

export function ExchangePage(resource: Resource): VNode {
  const reading = useRead<Exchange>(withQuery(exchangePath(resource), useHistoryQuery("msg_rates")));
  return <Loaded reading={reading}>{(exchange) => <ExchangeView exchange={exchange} />}</Loaded>;
}
