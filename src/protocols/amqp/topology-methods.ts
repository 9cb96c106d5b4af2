import type { Topology } from "../../broker/channel/topology.ts";
import type { BindingDeclaration } from "../../broker/definitions.ts";
import type { Method } from "./methods.ts";

function bindingOf(request: Method<`${"queue" | "exchange"}.${"bind" | "unbind"}`>): BindingDeclaration {
  const rest = { key: request.routingKey, arguments: request.arguments };
  return "queue" in request
    ? { source: request.exchange, destinationKind: "queue", destination: request.queue, ...rest }
    : { source: request.source, destinationKind: "exchange", destination: request.destination, ...rest };
}

/** Carries out a method that declares, binds or deletes, and returns its reply. Undefined for any other method. */
export function applyTopologyMethod(topology: Topology, request: Method): Method | undefined {
  switch (request.method) {
    case "exchange.declare": {
      const { exchange: name, type, durable, autoDelete, internal, passive } = request;
      topology.declareExchange({ name, type, durable, autoDelete, internal, arguments: request.arguments }, passive);
      return { method: "exchange.declare-ok" };
    }
    case "exchange.delete":
      topology.deleteExchange(request.exchange, request.ifUnused);
      return { method: "exchange.delete-ok" };
    case "queue.declare": {
      const { queue: name, durable, exclusive, autoDelete, passive } = request;
      const status = topology.declareQueue(
        { name, durable, exclusive, autoDelete, arguments: request.arguments },
        passive,
      );
      return { method: "queue.declare-ok", queue: status.name, ...status };
    }
    case "queue.delete":
      return {
        method: "queue.delete-ok",
        messageCount: topology.deleteQueue(request.queue, request.ifUnused, request.ifEmpty),
      };
    case "exchange.bind":
    case "queue.bind":
      topology.bind(bindingOf(request));
      return { method: `${request.method}-ok` };
    case "exchange.unbind":
    case "queue.unbind":
      topology.unbind(bindingOf(request));
      return { method: `${request.method}-ok` };
    default:
      return undefined;
  }
}
