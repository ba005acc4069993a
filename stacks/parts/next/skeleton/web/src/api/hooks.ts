import {
  type QueryKey,
  type SkipToken,
  skipToken,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { toast } from "sonner";
import { cache, keyOf } from "./cache";
import { call } from "./client";
import { messageOf } from "./error";
import type { Input, Operation } from "./operation";

/** In place of an input: do not ask yet. */
export const skip: SkipToken = skipToken;

export interface ApiQuery<Data> {
  data: Data | undefined;
  error: Error | null;
  isLoading: boolean;
  refetch: () => void;
  /** Shows a change at once. The reload after the next write confirms or undoes it. */
  update: (change: (data: Data) => Data) => void;
}

type Endpoint = ((input: never) => Promise<unknown>) & { operation: Operation };
type InputOf<Of extends Endpoint> = Parameters<Of>[0];
type DataOf<Of extends Endpoint> = Awaited<ReturnType<Of>>;
type Arguments<Value> = undefined extends Value
  ? [input?: Value | SkipToken, options?: { refetchInterval?: number }]
  : [input: Value | SkipToken, options?: { refetchInterval?: number }];

/** Reads an operation, and reads it again after every write. */
export function useApi<Of extends Endpoint>(
  { operation }: Of,
  ...[given, options]: Arguments<InputOf<Of>>
): ApiQuery<DataOf<Of>> {
  const skipped = given === skip;
  const input = skipped ? undefined : (given as Input | undefined);
  const queryKey = skipped ? ["skipped"] : keyOf(operation, input);
  const { data, error, isLoading, refetch } = useQuery<unknown>({
    queryKey,
    queryFn: skipped ? skipToken : () => call(operation, input),
    // While a filter or page loads, the last one stays on screen.
    placeholderData: (last: unknown, lastQuery?: { queryKey: QueryKey }) =>
      lastQuery?.queryKey[0] === queryKey[0] ? last : undefined,
    ...options,
  });
  return {
    data: data as DataOf<Of> | undefined,
    error,
    isLoading,
    refetch: () => void refetch(),
    update(change) {
      // An answer that is on its way would bring back the old state.
      void cache.cancelQueries({ queryKey, exact: true });
      cache.setQueryData<DataOf<Of>>(queryKey, (old) => (old === undefined ? old : change(old)));
    },
  };
}

/** A write outside a form. A failure becomes a toast, so `run` never throws. */
export function useAction<Args extends unknown[], Result>(
  action: (...args: Args) => Promise<Result>,
  options: { success?: string; onSuccess?: (result: Result) => void } = {},
) {
  const { mutate, isPending } = useMutation({
    mutationFn: (args: Args) => action(...args),
    onSuccess(result) {
      if (options.success) toast.success(options.success);
      options.onSuccess?.(result);
    },
    onError: (error) => toast.error(messageOf(error)),
  });
  return { run: (...args: Args) => mutate(args), isPending };
}
