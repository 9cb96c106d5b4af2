import { readdir, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { getMimeType } from "hono/utils/mime";
import { notFound } from "./errors.ts";

/** Nothing inline, nothing from elsewhere, no frames, and no way for a script to turn text into markup. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "font", "connect"].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** Answers with one of the web console's files. They are read on request, so a broker holds none in memory. */
export async function consoleFile(name: string): Promise<Response> {
  // package.json says where the build puts them, whether this runs from src/ or from dist/.
  const folder = dirname(createRequire(import.meta.url).resolve("#console"));
  if (!(await readdir(folder)).includes(name)) throw notFound();
  return new Response(await readFile(join(folder, name)), {
    headers: {
      "content-type": getMimeType(name) ?? "application/octet-stream",
      "content-security-policy": CONTENT_SECURITY_POLICY,
      "referrer-policy": "same-origin",
    },
  });
}
