import type { IncomingMessage } from "node:http";
import { type BaseIssue, type GenericSchema, getDotPath, safeParse } from "valibot";
import { badRequest, HttpError } from "./errors.ts";

export const BODY_MAX_BYTES = 1024 * 1024;

const ISSUES_SHOWN = 10;

async function readBytes(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const tooLarge = (): HttpError => new HttpError(413, "payload_too_large", `the body is over ${maxBytes} bytes`);
  if (Number(request.headers["content-length"]) > maxBytes) throw tooLarge();
  const pieces: Buffer[] = [];
  let bytes = 0;
  try {
    // Left whole on a refusal, or the answer could not be sent.
    for await (const piece of request.iterator({ destroyOnReturn: false })) {
      bytes += piece.length;
      if (bytes > maxBytes) break;
      pieces.push(piece);
    }
  } catch {
    throw badRequest("the body was cut short");
  }
  if (bytes > maxBytes) throw tooLarge();
  return Buffer.concat(pieces);
}

export async function readUpload(request: IncomingMessage, maxBytes: number): Promise<Uint8Array> {
  const bytes = await readBytes(request, maxBytes);
  const type = request.headers["content-type"] ?? "";
  if (!/^multipart\/form-data/i.test(type)) return bytes;
  const form = await new Response(bytes, { headers: { "content-type": type } }).formData().catch(() => undefined);
  const file = form?.get("file");
  if (!file) throw badRequest("the form has no field named 'file'");
  return new Uint8Array(await new Blob([file]).arrayBuffer());
}

function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim() || "{}");
  } catch {
    // The parser's own message quotes the text, which may hold a password.
    throw badRequest("not_json");
  }
}

function describeIssue(issue: BaseIssue<unknown>): string {
  const path = getDotPath(issue) ?? "the body";
  return issue.received === "undefined" ? `${path} is missing` : `${path}: ${issue.message}`;
}

export async function readJson<Body>(
  request: IncomingMessage,
  schema: GenericSchema<unknown, Body>,
  maxBytes: number,
): Promise<Body> {
  const result = safeParse(schema, parseJson(await readBytes(request, maxBytes)));
  if (result.success) return result.output;
  throw badRequest(result.issues.slice(0, ISSUES_SHOWN).map(describeIssue).join("; "));
}
