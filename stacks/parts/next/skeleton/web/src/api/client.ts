import { credential, signOut } from "@/session/source";
import { refreshAfter } from "./cache";
import type { Calls } from "./calls";
import { decodeBody, encodeBody, pathOf, toTextPairs } from "./encoding";
import { ApiError, errorFrom } from "./error";
import type { Input, Operation } from "./operation";
import { operations } from "./operations";

/** Sends one request through this site's own /api. A refusal is thrown as an `ApiError`. */
export async function send(
  operation: Operation,
  input: Input = {},
  signal?: AbortSignal,
): Promise<Response> {
  const { method, guard } = operation;
  const headers = new Headers(toTextPairs(input.headers));
  const secret = guard && (await credential());
  if (secret) headers.set(guard.header, guard.scheme ? `${guard.scheme} ${secret}` : secret);

  const search = new URLSearchParams(toTextPairs(input.query)).toString();
  const url = `/api${pathOf(operation, input)}${search && `?${search}`}`;
  const body = encodeBody(operation, input.body, headers);
  const response = await fetch(url, { method, headers, body, signal }).catch(() => {
    throw new ApiError(503, "Could not reach the server. Check your connection.");
  });
  // A write may answer 401 for other reasons, such as a wrong current password.
  if (response.status === 401 && secret && method === "GET") await signOut();
  if (!response.ok) throw await errorFrom(response);
  return response;
}

export async function call(operation: Operation, input?: Input): Promise<unknown> {
  return decodeBody(operation, await send(operation, input));
}

function bind(operation: Operation) {
  async function change(input?: Input) {
    let succeeded = false;
    try {
      const result = await call(operation, input);
      succeeded = true;
      return result;
    } finally {
      // After a failure too, which undoes an optimistic update.
      refreshAfter(operation, input, succeeded);
    }
  }
  return Object.assign(
    operation.method === "GET" ? (input?: Input) => call(operation, input) : change,
    { operation },
  );
}

/** One function for each operation of the contract. */
export const api = Object.fromEntries(
  Object.entries<Operation>(operations).map(([id, operation]) => [id, bind(operation)]),
) as {
  [Id in keyof Calls]: Calls[Id] & { operation: Operation };
};
