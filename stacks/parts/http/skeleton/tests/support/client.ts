// The typed HTTP client that each test receives.
import * as contract from "../../contract/operations";
import { type Guard, isJson, type Operation } from "../../contract/lib/operation";
import type { Calls } from "./calls";
import { findViolation } from "./contract";
import { type Endpoint, endpoints, findEndpoint } from "./endpoints";
import type { Trace } from "./trace";
import {
  type Call,
  describeAnswer,
  describeCall,
  type LooseInput,
  type Result,
  type Transport,
} from "./transport";

/** `api.someOperation(input)` gives the success body, and throws on a refusal. */
export type Api = Calls & {
  /** The same calls with any input, giving the response whatever its status. */
  try: Record<keyof Calls, (input?: LooseInput) => Promise<Result>>;
  /** A client that presents `credential`: to `guard`, or else to each operation's own guard. */
  as(credential: string, guard?: keyof typeof contract.guards): Api;
  request(method: string, path: string, input?: Omit<LooseInput, "params">): Promise<Result>;
};

interface Credential {
  value: string;
  guard?: string;
}

export const guards: Record<string, Guard | undefined> = contract.guards;

export function createApi(trace: Trace, transport: Transport, credentials: Credential[] = []): Api {
  const call = (endpoint: Endpoint, input: LooseInput = {}, mustSucceed = false) => {
    const { method, path, body } = endpoint.operation;
    // Only `request` sends text as it is; here a string is a JSON value like any other.
    const quoted = typeof input.body === "string" && body && isJson(body.mediaType);
    const request = {
      ...input,
      ...(quoted && { body: JSON.stringify(input.body) }),
      method,
      path,
      endpoint,
      params: input.params ?? {},
      headers: headersFor(endpoint.operation, credentials, input.headers),
    };
    return exchange(trace, transport, request, mustSucceed);
  };
  const each = (method: (endpoint: Endpoint, input?: LooseInput) => Promise<unknown>) =>
    Object.fromEntries(
      endpoints.map((endpoint) => [endpoint.id, (input?: LooseInput) => method(endpoint, input)]),
    );

  const api: unknown = {
    ...each(async (endpoint, input) => (await call(endpoint, input, true)).body),
    try: each(call),
    as: (value: string, guard?: string) =>
      createApi(trace, transport, [...credentials, { value, guard }]),
    request(verb: string, path: string, input?: LooseInput) {
      const method = verb.toUpperCase();
      const endpoint = findEndpoint(method, path);
      const headers = headersFor(endpoint?.operation, credentials, input?.headers);
      return exchange(trace, transport, { ...input, method, path, endpoint, headers });
    },
  };
  return api as Api;
}

async function exchange(
  trace: Trace,
  transport: Transport,
  call: Call,
  mustSucceed = false,
): Promise<Result> {
  // Made before the first await, while the test's own line is still on the stack.
  const origin = new Error().stack;
  const fault = (message: string) =>
    Object.assign(new Error(message), { stack: `${message}\n${origin}` });

  const { endpoint } = call;
  const entry = { request: describeCall(call), response: "no answer" };
  if (endpoint) trace.operations.push(endpoint.id);
  if (endpoint?.operation.webhook) trace.fakes.add(endpoint.operation.webhook.name);
  trace.exchanges.push(entry);

  const answer = await transport(call);
  entry.response = describeAnswer(answer);

  const summary = `${entry.request} -> ${entry.response}`;
  const violation = findViolation(endpoint?.operation, answer, trace.fakes.size > 0);
  if (violation) throw (trace.violation = fault(`${violation}: ${summary}`));
  if (mustSucceed && answer.status >= 400) throw fault(`${endpoint?.id} was refused: ${summary}`);
  return { status: answer.status, headers: answer.headers, body: answer.body };
}

function headersFor(operation: Operation | undefined, credentials: Credential[], given = {}) {
  const headers: Record<string, unknown> = {};
  for (const { value, guard: name } of credentials) {
    const guard = guards[name ?? operation?.guard ?? Object.keys(guards)[0]];
    if (guard)
      headers[guard.header.toLowerCase()] = guard.scheme ? `${guard.scheme} ${value}` : value;
  }
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined) headers[name.toLowerCase()] = value;
  }
  return headers;
}
