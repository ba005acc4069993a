import type { ComponentProps } from "react";
import { cn } from "@/lib/utils";
import { styled } from "./ui/styled";

export const List = styled(
  "ul",
  "divide-y overflow-hidden rounded-lg border bg-card shadow-xs empty:hidden",
);
export const ListItem = styled(
  "li",
  "relative flex min-h-11 items-center gap-3 px-4 py-2 hover:bg-muted/50",
);

/** As many columns as fit. */
export const CardGrid = styled(
  "div",
  "grid grid-cols-[repeat(auto-fill,minmax(min(17rem,100%),1fr))] gap-4",
);

/** Children side by side. It scrolls sideways, so that the page does not. */
export function Lanes({ className, ...props }: ComponentProps<"div">) {
  return (
    <div
      tabIndex={0}
      className={cn(
        "relative grid flex-1 auto-cols-[minmax(14.25rem,1fr)] grid-flow-col gap-3 overflow-x-auto pb-2 *:rounded-xl *:bg-muted *:p-2.5 dark:*:bg-card/45 dark:*:inset-ring dark:*:inset-ring-border/60",
        className,
      )}
      {...props}
    />
  );
}
