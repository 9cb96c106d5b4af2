import type { Router, RouterBinding } from "./router.ts";

export function fanoutRouter(): Router {
  const bindings = new Set<RouterBinding>();
  return {
    routesByKeyAlone: true,
    bind: (binding) => bindings.add(binding),
    unbind: (binding) => bindings.delete(binding),
    route: (_key, _message, onMatch) => bindings.forEach(onMatch),
  };
}
