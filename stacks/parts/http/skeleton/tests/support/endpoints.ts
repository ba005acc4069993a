// The contract's operations, found by id or by the path of a raw request.
import { operations } from "../../contract/operations";
import type { Operation } from "../../contract/lib/operation";
import { isParameter, matchesPath } from "../../contract/lib/paths";
import { toText } from "./encoding";

export interface Endpoint {
  id: string;
  operation: Operation;
}

/** As in the server's router, literal segments win over parameters, from the left. */
function rank({ operation }: Endpoint): string {
  return operation.path
    .split("/")
    .map((segment) => Number(isParameter(segment)))
    .join("");
}

export const endpoints: Endpoint[] = Object.entries<Operation>(operations)
  .map(([id, operation]) => ({ id, operation }))
  .toSorted((a, b) => rank(a).localeCompare(rank(b)));

export function findEndpoint(method: string, target: string): Endpoint | undefined {
  const [path] = target.split("?");
  return endpoints.find(
    ({ operation }) => operation.method === method && matchesPath(operation.path, path),
  );
}

export function fillPath(template: string, params: object = {}): string {
  const values: Record<string, unknown> = { ...params };
  return template.replaceAll(/\{(\w+)\}/g, (_, name: string) =>
    encodeURIComponent(toText(values[name])),
  );
}
