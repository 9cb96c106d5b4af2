import type { VNode } from "preact";
import { exchangePath, type Resource } from "../../api/paths.ts";
import { useApi } from "../../api/use-read.ts";
import { CheckField, PairsField, TextAreaField, TextField } from "../../components/fields.tsx";
import { Action } from "../../components/form.tsx";
import type { FormValues } from "../../components/form-values.ts";
import { exchangeLabel } from "../../format.ts";

const NUMERIC_PROPERTIES = ["priority", "timestamp"];
const PROPERTIES = [
  "content_type",
  "message_id",
  "correlation_id",
  "reply_to",
  "expiration",
  "type",
  "app_id",
  ...NUMERIC_PROPERTIES,
];
const DELIVERY_MODE = { transient: 1, persistent: 2 };

function propertiesOf(values: FormValues): object {
  const given = Object.entries(values.pairs("properties")).map(([name, value]) => {
    if (![...PROPERTIES, "content_encoding"].includes(name))
      throw new Error(`“${name}” is not a property. Add it as a header.`);
    return [name, NUMERIC_PROPERTIES.includes(name) ? value : `${value}`];
  });
  return {
    ...Object.fromEntries(given),
    delivery_mode: values.isChecked("persistent") ? DELIVERY_MODE.persistent : DELIVERY_MODE.transient,
    headers: values.pairs("headers"),
  };
}

/** With `queueName`, the exchange is the default one and the routing key is not asked for. */
export function Publish({ exchange, queueName }: { exchange: Resource; queueName?: string }): VNode {
  const api = useApi();
  async function publish(values: FormValues): Promise<string> {
    const { routed } = await api.change<{ routed: boolean }>("POST", exchangePath(exchange, "publish"), {
      routing_key: queueName ?? values.text("routingKey"),
      properties: propertiesOf(values),
      payload: values.text("body"),
      payload_encoding: values.isChecked("base64") ? "base64" : "string",
    });
    if (routed) return "Published.";
    throw new Error("The message reached no queue, and was dropped. Trace its key under Topology to see why.");
  }
  return (
    <Action label="Publish" title={`Publish to ${queueName ?? exchangeLabel(exchange.name)}`} onSubmit={publish}>
      {queueName === undefined && <TextField label="Routing key" name="routingKey" />}
      <TextAreaField label="Body" name="body" />
      <CheckField label="Persistent" name="persistent" hint="It survives a restart, in a durable queue." initial />
      <CheckField label="Binary" name="base64" hint="The text above is in base64." />
      <PairsField label="Headers" name="headers" noun="header" />
      <PairsField label="Properties" name="properties" noun="property" suggestions={PROPERTIES} />
    </Action>
  );
}
