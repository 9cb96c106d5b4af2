import { exportDefinitions, exportVhost } from "../../../broker/definitions-file/export.ts";
import { importDefinitions } from "../../../broker/definitions-file/import.ts";
import { readDefinitions } from "../../../broker/definitions-file/read.ts";
import { DefinitionsError } from "../../../broker/definitions-file/report.ts";
import { badRequest, missing } from "../errors.ts";
import { synced } from "../reach.ts";
import { type Call, type Route, route } from "../route.ts";

const DEFINITIONS_MAX_BYTES = 64 * 1024 * 1024;

const EXPORT = {
  method: "GET",
  needs: "administrator",
  query: { download: "Have a browser save the answer under this file name." },
} as const;

const IMPORT = {
  method: "POST",
  needs: "administrator",
  takesFile: true,
  bodyMaxBytes: () => DEFINITIONS_MAX_BYTES,
} as const;

function offer({ query }: Call, definitions: object): Response {
  const name = query.get("download")?.replace(/[^\w.@-]/g, "_");
  return Response.json(definitions, {
    headers: name ? { "content-disposition": `attachment; filename="${name}"` } : {},
  });
}

/** 204 as RabbitMQ answers, unless there is something to say. */
async function load({ node, body }: Call<unknown, Uint8Array>, vhost?: string): Promise<object | undefined> {
  try {
    const { warnings, vhosts } = await importDefinitions(node, await readDefinitions(body), { vhost });
    await Promise.all(vhosts.map(synced));
    return warnings.length > 0 ? { warnings } : undefined;
  } catch (error) {
    throw error instanceof DefinitionsError ? badRequest(error.message) : error;
  }
}

export const DEFINITIONS_ROUTES: readonly Route[] = [
  route({
    ...EXPORT,
    path: "/api/definitions",
    summary: "Export users, virtual hosts, permissions, policies, exchanges, queues and bindings",
    handle: (call) => offer(call, exportDefinitions(call.node)),
  }),
  route({
    ...EXPORT,
    path: "/api/definitions/:vhost",
    summary: "Export one virtual host's policies, limits, exchanges, queues and bindings",
    handle(call) {
      const vhost = call.node.directory.records.get("vhost", call.params.vhost);
      if (vhost === undefined) throw badRequest("vhost_not_found");
      return offer(call, exportVhost(call.node, vhost));
    },
  }),
  route<"/api/definitions", Uint8Array>({
    ...IMPORT,
    path: "/api/definitions",
    summary: "Import a definitions file: all of it, or none",
    handle: (call) => load(call),
  }),
  route<"/api/definitions/:vhost", Uint8Array>({
    ...IMPORT,
    path: "/api/definitions/:vhost",
    summary: "Import a definitions file into one virtual host: all of it, or none",
    handle(call) {
      if (call.node.directory.records.get("vhost", call.params.vhost) === undefined) throw missing("vhost");
      return load(call, call.params.vhost);
    },
  }),
];
