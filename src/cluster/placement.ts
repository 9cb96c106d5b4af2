import type { Vhost } from "../broker/access/entries.ts";

/** Part of the stored format, since it decides where a virtual host's data is. */
const SHARD_COUNT = 16;

/** Virtual hosts go to the shards in turn, in the order in which they were made, and stay there. */
export function shardOf({ id }: Vhost): number {
  const serial = Number(id.split("/")[1]);
  return (serial - 1) % SHARD_COUNT;
}
