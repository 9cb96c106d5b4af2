import { toJsonSchema } from "@valibot/to-json-schema";
import type { Route } from "./route.ts";

const PARAMETER = /:(\w+)/g;

const REFUSAL = {
  description: "The request was refused.",
  content: {
    "application/json": {
      schema: { type: "object", properties: { error: { type: "string" }, reason: { type: "string" } } },
    },
  },
};

function operationOf({ method, path, summary, needs, query = {}, body, takesFile }: Route): object {
  const text = { type: "string" };
  const schema = takesFile
    ? { type: "object" }
    : body && toJsonSchema(body, { target: "draft-2020-12", typeMode: "input", errorMode: "ignore" });
  return {
    operationId: `${method.toLowerCase()}${path.replace(PARAMETER, "by-$1").replaceAll("/", "_")}`,
    summary,
    description: `Needs the \`${needs}\` tag, or one that includes it.`,
    tags: [path.replace("/api", "").split("/")[1]],
    parameters: [
      ...[...path.matchAll(PARAMETER)].map(([, name]) => ({ name, in: "path", required: true, schema: text })),
      ...Object.entries(query).map(([name, description]) => ({ name, in: "query", description, schema: text })),
    ],
    requestBody: schema && { content: { "application/json": { schema } } },
    responses: { "2XX": { description: "It succeeded." }, default: REFUSAL },
  };
}

export function describeApi(routes: readonly Route[], version: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(PARAMETER, "{$1}");
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Leveret management API", version },
    components: { securitySchemes: { basic: { type: "http", scheme: "basic" } } },
    security: [{ basic: [] }],
    paths,
  };
}
