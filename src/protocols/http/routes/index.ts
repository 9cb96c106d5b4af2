import { type Route, route } from "../route.ts";
import { BACKUP_ROUTE } from "./backup.ts";
import { BINDING_ROUTES } from "./bindings.ts";
import { CLUSTER_NAME_ROUTES } from "./cluster-name.ts";
import { CONNECTION_ROUTES } from "./connections.ts";
import { DEFINITIONS_ROUTES } from "./definitions.ts";
import { EXCHANGE_ROUTES } from "./exchanges.ts";
import { HEALTH_ROUTES } from "./health.ts";
import { LIMIT_ROUTES } from "./limits.ts";
import { LOGIN_ROUTES } from "./login.ts";
import { MESSAGE_ROUTES } from "./messages.ts";
import { METRICS_ROUTES } from "./metrics.ts";
import { OVERVIEW_ROUTES } from "./overview.ts";
import { PARAMETER_ROUTES } from "./parameters.ts";
import { PERMISSION_ROUTES } from "./permissions.ts";
import { POLICY_ROUTES } from "./policies.ts";
import { QUEUE_ROUTES } from "./queues.ts";
import { USER_ROUTES } from "./users.ts";
import { VHOST_ROUTES } from "./vhosts.ts";

/** Every endpoint. Where two paths fit a request, the first wins. */
export const ROUTES: readonly Route[] = [
  ...LOGIN_ROUTES,
  ...OVERVIEW_ROUTES,
  ...HEALTH_ROUTES,
  ...METRICS_ROUTES,
  ...USER_ROUTES,
  ...VHOST_ROUTES,
  ...LIMIT_ROUTES,
  ...PERMISSION_ROUTES,
  ...POLICY_ROUTES,
  ...PARAMETER_ROUTES,
  ...CLUSTER_NAME_ROUTES,
  ...DEFINITIONS_ROUTES,
  ...CONNECTION_ROUTES,
  ...EXCHANGE_ROUTES,
  ...QUEUE_ROUTES,
  ...MESSAGE_ROUTES,
  ...BINDING_ROUTES,
  BACKUP_ROUTE,
  route({
    method: "GET",
    path: "/api/openapi.json",
    summary: "This description",
    needs: "management",
    handle: async ({ node }) => (await import("../openapi.ts")).describeApi(ROUTES, node.version),
  }),
];
