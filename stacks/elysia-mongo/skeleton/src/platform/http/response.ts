// Turns what a handler returned or threw into an HTTP response.
import { STATUS_CODES } from "node:http";
import { errorBody, errorCodes } from "../../../contract/conventions";
import { conflict, HttpError } from "../errors";
import { log } from "../log";
import { isDuplicateKey } from "../queries";
import { conform, isRecord, summarize } from "../../../contract/lib/conform";
import { contentAt, isJson, type Operation } from "../../../contract/lib/operation";
import { requestUrl } from "./paths";

/** Breaking the contract is the server's fault, so it throws a plain error, which gives a 500. */
export function success(operation: Operation, result: unknown, status: number, headers: Headers) {
  if (!operation.statuses.includes(status))
    throw new Error(`status ${status} is not in the contract`);
  const content = contentAt(operation, status);
  if (!content) return new Response(null, { status, headers });

  if (!headers.has("content-type"))
    headers.set("content-type", contentType(content.mediaType, result));
  if (!content.schema) {
    if (result instanceof Blob || result instanceof Uint8Array)
      return new Response(result, { status, headers });
    throw new Error("the response must be a Blob or a Uint8Array");
  }
  const { value, problems } = conform(content.schema, result, "response");
  if (problems.length > 0)
    throw new Error(`the response breaks its schema: ${summarize(problems)}`);
  return new Response(isJson(content.mediaType) ? JSON.stringify(value) : String(value), {
    status,
    headers,
  });
}

function contentType(mediaType: string, result: unknown): string {
  if (mediaType.includes("*"))
    return (result instanceof Blob && result.type) || "application/octet-stream";
  return /^text\/[^;]+$/.test(mediaType) ? `${mediaType}; charset=utf-8` : mediaType;
}

export function failure(error: unknown, request: Request, headers = new Headers()): Response {
  if (error instanceof HttpError) return envelope(error, headers);
  if (isDuplicateKey(error)) return envelope(conflict("Already exists"), headers);
  log.error(`${request.method} ${requestUrl(request).pathname}`, error);
  return envelope(new HttpError(500, "Internal server error"), new Headers());
}

function envelope({ status, message, code, details, extra }: HttpError, headers: Headers) {
  const reason = (STATUS_CODES[status] ?? "Error").toUpperCase().replaceAll(/\W+/g, "_");
  const values = new Map<unknown, unknown>([
    ["$status", status],
    ["$message", message],
    ["$code", code ?? errorCodes[status] ?? reason],
    ["$details", details],
  ]);
  const fill = (template: unknown): unknown => {
    if (Array.isArray(template)) return template.map(fill);
    if (!isRecord(template)) return values.get(template) ?? template;
    const fields = Object.entries(template);
    return Object.fromEntries(
      fields.map(([key, value]) => [key, value === "$extra" ? extra.get(key) : fill(value)]),
    );
  };
  headers.set("content-type", "application/json");
  return new Response(JSON.stringify(fill(errorBody)), { status, headers });
}
