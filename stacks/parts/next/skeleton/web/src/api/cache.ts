import { QueryClient } from "@tanstack/react-query";
import { pathOf } from "./encoding";
import type { Input, Operation } from "./operation";

/** Only the browser fills it: pages do not render on the server. */
export const cache = new QueryClient({
  // Without this a call made offline would wait silently instead of failing.
  defaultOptions: {
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

export function keyOf(operation: Operation, input?: Input) {
  return [pathOf(operation, input), input ?? {}] as const;
}

/** Reloads whatever is on screen after a change, so that no page has to know what it affected. */
export function refreshAfter(operation: Operation, input: Input | undefined, succeeded: boolean) {
  // What was just deleted would only answer 404, while its page is on its way out.
  const deleted = succeeded && operation.method === "DELETE" && operation.path.endsWith("}");
  const gone = `${pathOf(operation, input)}/`;
  void cache.invalidateQueries({
    predicate: ({ queryKey: [path] }) => !(deleted && `${path}/`.startsWith(gone)),
  });
}
