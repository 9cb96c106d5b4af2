import { stableHash } from "../collections/hash.ts";
import type { Router, RouterBinding } from "./router.ts";

export function modulusHashRouter(): Router {
  const bindings = new Set<RouterBinding>();
  let byName: RouterBinding[] | undefined;
  return {
    routesByKeyAlone: true,
    bind(binding) {
      bindings.add(binding);
      byName = undefined;
    },
    unbind(binding) {
      bindings.delete(binding);
      byName = undefined;
    },
    route(_key, message, onMatch) {
      // Sorted, so that a key keeps its queue whatever order the bindings were made in.
      byName ??= [...bindings].sort((a, b) => (a.destination.name < b.destination.name ? -1 : 1));
      const chosen = byName[stableHash(message.routingKey) % byName.length];
      if (chosen) onMatch(chosen);
    },
  };
}
