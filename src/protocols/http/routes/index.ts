import { type Route, route } from "../route.ts";

/** Every endpoint. Where two paths fit a request, the first wins. */
export const ROUTES: readonly Route[] = [
  route({
    method: "GET",
    path: "/api/openapi.json",
    summary: "This description",
    needs: "management",
    handle: async ({ node }) => (await import("../openapi.ts")).describeApi(ROUTES, node.version),
  }),
];
