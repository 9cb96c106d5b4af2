export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface Resource {
  readonly vhost: string;
  readonly name: string;
}

/** The default exchange has no name, so addresses call it this. */
export const DEFAULT_EXCHANGE = "amq.default";

/** Escapes each segment, so that any name can be one. */
export const pathOf = (...segments: readonly string[]): string => segments.map(encodeURIComponent).join("/");

/** Leaves out parameters that are empty. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given.map(([key, value]) => [key, `${value}`]))}`;
}

/** One virtual host's part of a collection, or all of it. */
export const collectionPath = (collection: string, vhost: string): string =>
  vhost === "" ? collection : pathOf(collection, vhost);

// The console's pages have the same paths as what they show has in the API.
export const queuePath = ({ vhost, name }: Resource, ...rest: readonly string[]): string =>
  pathOf("queues", vhost, name, ...rest);

export const exchangePath = ({ vhost, name }: Resource, ...rest: readonly string[]): string =>
  pathOf("exchanges", vhost, name || DEFAULT_EXCHANGE, ...rest);
