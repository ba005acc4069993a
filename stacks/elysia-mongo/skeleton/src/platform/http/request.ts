// Turns an HTTP request into a handler's validated input.
import { Kind, type TObject, type TSchema } from "@sinclair/typebox";
import { httpError, invalid, malformed, unauthorized } from "../errors";
import { conform, type Problem, type Source, summarize } from "../../../contract/lib/conform";
import { fromPairs } from "../../../contract/lib/fields";
import { type Content, isForm, isJson } from "../../../contract/lib/operation";
import { pathParameters } from "../../../contract/lib/paths";
import { requestUrl } from "./paths";
import type { Route } from "./route";

export interface Limits {
  MAX_JSON_BYTES: number;
  MAX_UPLOAD_BYTES: number;
}

/** MongoDB stores at most 100 levels, and validation recurses once for each. */
const MAX_DEPTH = 64;

export async function authenticate({ guard, operation }: Route, request: Request) {
  if (!guard) return undefined;
  const header = request.headers.get(guard.header);
  if (!header && operation.guardOptional) return undefined;

  const prefix = guard.scheme ? `${guard.scheme.toLowerCase()} ` : "";
  if (!header?.toLowerCase().startsWith(prefix)) throw unauthorized();
  const credential = header.slice(prefix.length).trim();
  const caller = credential ? await guard.authenticate(credential) : undefined;
  if (caller === null || caller === undefined) throw unauthorized("Invalid or expired credentials");
  return caller;
}

export async function readInput({ operation, verify }: Route, request: Request, limits: Limits) {
  const { params, query, headers, body } = operation;
  const limit = !body || isJson(body.mediaType) ? limits.MAX_JSON_BYTES : limits.MAX_UPLOAD_BYTES;
  const bytes = body || verify ? await readBytes(request, limit) : Buffer.alloc(0);
  verify?.(request.headers, bytes);

  const problems: Problem[] = [];
  const read = (schema: TSchema, raw: unknown, source: Source) => {
    const result = conform(schema, raw, source);
    problems.push(...result.problems);
    return result.value;
  };
  const url = requestUrl(request);
  const input = {
    params: params && read(params, readParams(operation.path, url.pathname), "text"),
    query: query && read(query, readQuery(query, url.searchParams), "text"),
    headers: headers && read(headers, readHeaders(headers, request.headers), "text"),
    body:
      body &&
      read(
        body.schema,
        await parseBody(body, bytes, request.headers),
        isJson(body.mediaType) ? "json" : "text",
      ),
  };
  if (problems.length > 0) throw invalid(summarize(problems), undefined, problems);
  return input;
}

function readParams(template: string, path: string) {
  try {
    return pathParameters(template, path);
  } catch {
    throw invalid("The path is not valid percent-encoding");
  }
}

/** Under the contract's spelling of each name, whatever case the client used. */
function readHeaders(schema: TObject, headers: Headers) {
  return Object.fromEntries(
    Object.keys(schema.properties).map((name) => [name, headers.get(name) ?? undefined]),
  );
}

/** A list may be written `tag=a&tag=b` or `tag=a,b`. */
function readQuery(schema: TObject, search: URLSearchParams) {
  const fields = fromPairs(search);
  for (const [name, property] of Object.entries(schema.properties)) {
    const value = fields[name];
    if (property.type === "array" && typeof value === "string") fields[name] = value.split(",");
  }
  return fields;
}

async function parseBody(
  { mediaType, schema }: Required<Content>,
  bytes: Buffer<ArrayBuffer>,
  headers: Headers,
) {
  const type = headers.get("content-type") ?? mediaType;
  // A body whose fields are all optional may be left out.
  if (bytes.length === 0 && schema.type === "object") return {};
  if (isJson(mediaType)) return parseJson(bytes.toString());
  if (isForm(mediaType)) return parseForm(bytes, type, mediaType);
  return schema[Kind] === "File" ? new File([bytes], "body", { type }) : bytes.toString();
}

async function readBytes(request: Request, limit: number) {
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Counted as it arrives, because a chunked request declares no length.
  for await (const chunk of request.body ?? []) {
    size += chunk.length;
    if (size > limit) throw httpError(413, `The body is larger than ${limit} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw malformed("JSON");
  }
  requireStorable(value, 0);
  return value;
}

function requireStorable(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth === MAX_DEPTH) throw invalid("The body is nested too deeply");
  for (const [key, child] of Object.entries(value)) {
    if (key.includes("\0")) throw invalid("A field name contains a NUL character");
    requireStorable(child, depth + 1);
  }
}

async function parseForm(bytes: Uint8Array, type: string, expected: string) {
  try {
    return fromPairs(await new Response(bytes, { headers: { "content-type": type } }).formData());
  } catch {
    throw malformed(expected);
  }
}
