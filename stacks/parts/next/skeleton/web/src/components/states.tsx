import type { LucideIcon } from "lucide-react";
import InboxIcon from "lucide-react/icons/inbox";
import SearchXIcon from "lucide-react/icons/search-x";
import TriangleAlertIcon from "lucide-react/icons/triangle-alert";
import type { ReactNode } from "react";
import { ApiError, messageOf } from "@/api/error";
import type { ApiQuery } from "@/api/hooks";
import { type Color, IconTile } from "./tag";
import { Button } from "./ui/button";
import { Skeleton } from "./ui/skeleton";

interface EmptyStateProps {
  title: string;
  description?: string;
  icon?: LucideIcon;
  color?: Color;
  children?: ReactNode;
}

export function EmptyState({
  title,
  description,
  icon = InboxIcon,
  color,
  children,
}: EmptyStateProps) {
  return (
    <div className="flex flex-col items-center gap-1 rounded-lg border border-dashed border-input px-6 py-14 text-center">
      <IconTile icon={icon} color={color} className="mb-3 size-10" />
      <h2 className="text-base font-semibold">{title}</h2>
      {description && <p className="max-w-sm text-balance text-muted-foreground">{description}</p>}
      {children && <div className="mt-3 flex flex-wrap justify-center gap-2">{children}</div>}
    </div>
  );
}

export function LoadingState() {
  return (
    <div aria-busy className="flex flex-col gap-3">
      <span className="sr-only">Loading</span>
      <Skeleton className="h-6 w-40" />
      <Skeleton className="h-11" />
      <Skeleton className="h-11 opacity-70" />
      <Skeleton className="h-11 opacity-40" />
    </div>
  );
}

export function ErrorState({ error, retry }: { error: unknown; retry: () => void }) {
  const missing = error instanceof ApiError && error.status === 404;
  return (
    <div role="alert" data-error-page>
      {missing ? (
        <EmptyState
          icon={SearchXIcon}
          color="gray"
          title="Not found"
          description="It does not exist, or it is not shared with you."
        />
      ) : (
        <EmptyState
          icon={TriangleAlertIcon}
          color="red"
          title="Something went wrong"
          description={messageOf(error)}
        >
          <Button variant="outline" onClick={retry}>
            Try again
          </Button>
        </EmptyState>
      )}
    </div>
  );
}

interface QueryProps<Data> {
  of: ApiQuery<Data>;
  /** Shown for an empty array, or a page whose `items` is one. */
  empty?: ReactNode;
  children: (data: Data) => ReactNode;
}

/** Whichever state the query is in: loading, failed, empty or ready. */
export function Query<Data>({ of: query, empty, children }: QueryProps<Data>) {
  // A refresh that fails in passing must not take away what someone is working on.
  const refused = query.error instanceof ApiError && query.error.status < 500;
  if (query.error && (refused || query.data === undefined))
    return <ErrorState error={query.error} retry={query.refetch} />;
  if (query.data === undefined) return query.isLoading ? <LoadingState /> : null;
  return empty && isEmpty(query.data) ? empty : children(query.data);
}

function isEmpty(data: unknown): boolean {
  const items = data instanceof Object && "items" in data ? data.items : data;
  return Array.isArray(items) && items.length === 0;
}
