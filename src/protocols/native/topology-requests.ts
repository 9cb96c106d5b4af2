import type { Topology } from "../../broker/channel/topology.ts";
import type { BindingDeclaration } from "../../broker/definitions.ts";
import { shortBytes, shortText, tableFromWire } from "./fields.ts";
import { type Frame, FrameType, type pb } from "./wire/frames.ts";

export type Result = pb.Response.$Properties;

function bindingOf(request: pb.Binding): BindingDeclaration {
  return {
    source: shortText("the source's name", request.source),
    destinationKind: request.toExchange ? "exchange" : "queue",
    destination: shortText("the destination's name", request.destination),
    key: shortBytes("the routing key", request.routingKey),
    arguments: tableFromWire(request.args),
  };
}

/** Carries out a request that declares, binds or deletes, and returns its result. Undefined for any other request. */
export function applyTopologyRequest(topology: Topology, { type, payload }: Frame): Result | undefined {
  switch (type) {
    case FrameType.EXCHANGE_DECLARE: {
      const { durable, autoDelete, internal } = payload;
      const [name, kind] = [shortText("the name", payload.name), shortText("the type", payload.type)];
      const declaration = { name, type: kind, durable, autoDelete, internal, arguments: tableFromWire(payload.args) };
      topology.declareExchange(declaration, payload.passive);
      return {};
    }
    case FrameType.EXCHANGE_DELETE:
      topology.deleteExchange(shortText("the name", payload.name), payload.ifUnused);
      return {};
    case FrameType.QUEUE_DECLARE: {
      const { durable, autoDelete, exclusive } = payload;
      const name = shortText("the name", payload.name);
      const declaration = { name, durable, autoDelete, exclusive, arguments: tableFromWire(payload.args) };
      return { queue: topology.declareQueue(declaration, payload.passive) };
    }
    case FrameType.QUEUE_DELETE:
      return {
        messageCount: topology.deleteQueue(shortText("the name", payload.name), payload.ifUnused, payload.ifEmpty),
      };
    case FrameType.BIND:
      topology.bind(bindingOf(payload));
      return {};
    case FrameType.UNBIND:
      topology.unbind(bindingOf(payload));
      return {};
    default:
      return undefined;
  }
}
