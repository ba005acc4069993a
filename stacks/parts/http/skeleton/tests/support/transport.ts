// Sends one request to the app and reads its answer.
import { toPairs, toSearch, toText } from "../../contract/lib/fields";
import { fillPath } from "../../contract/lib/paths";
import { noteAnswer } from "./declare";
import { decodeBody, encodeBody } from "./encoding";
import type { Endpoint } from "./endpoints";
import { type SignatureFlaw, signDelivery } from "./fakes/webhooks";
import { clip } from "./trace";

export interface LooseInput {
  params?: object;
  query?: object;
  headers?: object;
  body?: unknown;
  /** For a webhook, which is otherwise signed as its service would sign it. */
  signature?: SignatureFlaw;
}

export interface Call extends LooseInput {
  method: string;
  /** A template when there are `params`, and otherwise sent as it is. */
  path: string;
  endpoint?: Endpoint;
  /** Credentials included, under lower-case names. */
  headers: Record<string, unknown>;
}

export interface Result {
  status: number;
  headers: Headers;
  body: any;
}

export interface Answer extends Result {
  text: string;
}

export type Transport = (call: Call) => Promise<Answer>;

export function instances(): string[] {
  return (process.env.API_URLS ?? "").split(",").map((url) => url.trim().replace(/\/$/, ""));
}

/**
 * Taking instances in turn exposes state that lives in one process instead of the database.
 * Each test counts for itself, or those beside it could take every other turn.
 */
export function inTurns(): (call: Call, signal?: AbortSignal) => Promise<Answer> {
  let sent = 0;
  return (call, signal) => send(call, sent++, signal);
}

async function send(call: Call, turn: number, signal?: AbortSignal): Promise<Answer> {
  const urls = instances();
  const { target, ...request } = encode(call);
  const url = urls[turn % urls.length] + target;
  const webhook = call.endpoint?.operation.webhook;
  // Signed last of all, so that a request that a probe has altered still reaches the handler.
  const signed = webhook && (await signDelivery(webhook, request, call.signature));
  const response = await fetch(url, { ...request, ...signed, redirect: "manual", signal });
  const bytes = await response.bytes();
  noteAnswer();
  return {
    status: response.status,
    headers: response.headers,
    body: decodeBody(response, bytes, call.endpoint?.operation),
    text: Buffer.from(bytes).toString(),
  };
}

export function describeCall(call: Call, length = 300): string {
  const { method, target, body } = encode(call);
  const fields = body instanceof FormData || body instanceof URLSearchParams;
  const text = fields ? JSON.stringify(call.body) : typeof body === "string" ? body : "";
  return clip(`${method} ${target} ${text}`.trim(), length);
}

export function describeAnswer({ status, text }: Answer): string {
  return clip(`${status} ${text.slice(0, 2000)}`.trim(), 400);
}

function encode(call: Call) {
  const path = call.params ? fillPath(call.path, call.params) : call.path;
  const search = toSearch(call.query).toString();
  const target = search ? `${path}${path.includes("?") ? "&" : "?"}${search}` : path;
  const headers = new Headers();
  for (const [name, value] of toPairs(call.headers)) headers.set(name, toText(value));
  const mediaType = call.endpoint?.operation.body?.mediaType ?? "application/json";
  return { method: call.method, target, headers, body: encodeBody(call.body, mediaType, headers) };
}
