import { BindingIndex } from "./binding-index.ts";
import type { Router, RouterBinding } from "./router.ts";

export function directRouter(): Router {
  const byKey = new BindingIndex<RouterBinding>();
  return {
    routesByKeyAlone: true,
    bind: (binding) => byKey.add(binding.key, binding),
    unbind: (binding) => byKey.delete(binding.key, binding),
    route: (key, _message, onMatch) => byKey.get(key)?.forEach(onMatch),
  };
}
