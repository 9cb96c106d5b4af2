import type { TestProject } from "vitest/node";
import { PostgresServer } from "./postgres-server.ts";

/** One server for all the tests that do it no harm. */
export default async function setup(project: TestProject) {
  const server = await PostgresServer.create("max_connections=200");
  project.provide("postgresUrl", server.url);
  return () => server.destroy();
}
