// The contract's operations, found by id or by the path of a raw request.
import { operations } from "../../contract/operations";
import type { Operation } from "../../contract/lib/operation";
import { isParameter, matchesPath } from "../../contract/lib/paths";

export interface Endpoint {
  id: string;
  operation: Operation;
}

/** As in a server's router, literal segments win over parameters, from the left. */
export function byPrecedence(a: { path: string }, b: { path: string }): number {
  return rank(a.path).localeCompare(rank(b.path));
}

function rank(path: string): string {
  return path
    .split("/")
    .map((segment) => Number(isParameter(segment)))
    .join("");
}

export const endpoints: Endpoint[] = Object.entries<Operation>(operations)
  .map(([id, operation]) => ({ id, operation }))
  .toSorted((a, b) => byPrecedence(a.operation, b.operation));

export function findEndpoint(method: string, target: string): Endpoint | undefined {
  const [path] = target.split("?");
  return endpoints.find(
    ({ operation }) => operation.method === method && matchesPath(operation.path, path),
  );
}
