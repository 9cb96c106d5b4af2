import { DEFAULT_EXCHANGE } from "../../api/paths.ts";
import { hrefOf } from "../../app/address.ts";

/** The topology page, showing where a message with this key would go. */
export function traceHref(vhost: string, exchange: string, key?: string): string {
  return hrefOf("topology", { vhost, exchange: exchange || DEFAULT_EXCHANGE, key });
}
