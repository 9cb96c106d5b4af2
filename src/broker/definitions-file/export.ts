import { toText } from "../../message/block.ts";
import { jsonOfTable } from "../../message/json-fields.ts";
import type { Directory } from "../access/directory.ts";
import type { Entries, Kind, Vhost } from "../access/entries.ts";
import { describePolicy, describeTopicRules, describeUser, describeVhost } from "../access/json-shapes.ts";
import { parametersOf } from "../access/parameters.ts";
import { SCRYPT } from "../access/passwords.ts";
import type { Records } from "../access/records.ts";
import { RABBITMQ_VERSION } from "../compatibility.ts";
import type { VirtualHost } from "../virtual-host.ts";

export interface ExportSource {
  readonly directory: Directory;
  readonly version: string;
  vhost(name: string): VirtualHost | undefined;
}

/** In a fixed order, so that two exports of the same state are the same text. */
function sorted<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Item[] {
  const keyed = [...items].map((item) => ({ item, key: keyOf(item) }));
  return keyed.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ item }) => item);
}

function byName<Item extends { readonly name: string }>(items: Iterable<Item> = []): Item[] {
  return sorted(items, ({ name }) => name);
}

function listOf<K extends Kind>(records: Records, kind: K): Entries[K][] {
  return sorted(records.list(kind), (entry) => JSON.stringify(entry));
}

/** Exclusive queues belong to a connection, and built-in exchanges to every broker, so neither is a definition. */
function topologyOf(vhost: VirtualHost | undefined) {
  const exchanges = byName(vhost?.exchanges.values());
  const queues = byName(vhost?.queues.values()).filter(({ owner }) => owner === undefined);
  const bindings = exchanges
    .flatMap(({ outgoing }) => sorted(outgoing.values(), ({ identity }) => identity))
    .filter(({ destination }) => destination.kind === "exchange" || destination.owner === undefined);
  return {
    queues: queues.map(({ name, declaration, settings }) => ({
      name,
      durable: declaration.durable,
      auto_delete: declaration.autoDelete,
      arguments: { ...jsonOfTable(declaration.arguments), "x-queue-type": settings.type },
    })),
    exchanges: exchanges
      .filter(({ name }) => name !== "" && !name.startsWith("amq."))
      .map(({ declaration: { name, type, durable, autoDelete, internal, arguments: table } }) => ({
        name,
        type,
        durable,
        auto_delete: autoDelete,
        internal,
        arguments: jsonOfTable(table),
      })),
    bindings: bindings.map(({ source, destination, key, arguments: table }) => ({
      source: source.name,
      destination: destination.name,
      destination_type: destination.kind,
      routing_key: toText(key),
      arguments: jsonOfTable(table),
    })),
  };
}

function sectionsOf(source: ExportSource, vhost: Vhost) {
  const { records } = source.directory;
  return {
    parameters: parametersOf(records, vhost),
    policies: byName(records.policiesOf("policy", vhost.name))
      .map(describePolicy)
      .map(({ vhost: _, ...policy }) => policy),
    ...topologyOf(source.vhost(vhost.name)),
  };
}

function headerOf({ version }: ExportSource, format: string): object {
  return {
    rabbit_version: RABBITMQ_VERSION,
    rabbitmq_version: RABBITMQ_VERSION,
    product_name: "Leveret",
    product_version: version,
    rabbitmq_definition_format: format,
  };
}

/** One virtual host's policies, limits and topology. The entries name no virtual host, so they fit into any. */
export function exportVhost(source: ExportSource, vhost: Vhost): object {
  return {
    ...headerOf(source, "single_virtual_host"),
    original_vhost_name: vhost.name,
    explanation: `Definitions of virtual host '${vhost.name}'`,
    metadata: describeVhost(vhost).metadata,
    description: vhost.description,
    limits: vhost.limits,
    ...sectionsOf(source, vhost),
  };
}

export function exportDefinitions(source: ExportSource): object {
  const { records, clusterName } = source.directory;
  const users = byName(records.list("user"));
  const vhosts = byName(records.list("vhost"));
  const parts = vhosts.map((vhost) => ({ vhost: vhost.name, sections: sectionsOf(source, vhost) }));
  const gather = (section: keyof ReturnType<typeof sectionsOf>): object[] =>
    parts.flatMap(({ vhost, sections }) => sections[section].map((entry) => ({ vhost, ...entry })));
  const unportable = users.filter(({ password }) => password?.algorithm === SCRYPT).map(({ name }) => name);
  const caveat = `. RabbitMQ cannot check scrypt hashes, so there these users need new passwords: ${unportable.join(", ")}`;
  return {
    ...headerOf(source, "cluster"),
    original_cluster_name: clusterName,
    explanation: `Definitions of cluster '${clusterName}'${unportable.length > 0 ? caveat : ""}`,
    users: users.map(describeUser),
    vhosts: vhosts.map(describeVhost),
    permissions: listOf(records, "permission"),
    topic_permissions: listOf(records, "topicPermissions").flatMap(describeTopicRules),
    parameters: gather("parameters"),
    global_parameters: listOf(records, "globalParameter"),
    policies: gather("policies"),
    queues: gather("queues"),
    exchanges: gather("exchanges"),
    bindings: gather("bindings"),
  };
}
