import type { ComponentProps } from "react";
import { cn } from "@/lib/utils";
import { styled } from "./styled";

/** It scrolls inside its own frame, which takes focus so that a keyboard can scroll it. */
export function Table({ className, ...props }: ComponentProps<"table">) {
  return (
    <div tabIndex={0} className="relative grid overflow-x-auto rounded-lg border bg-card shadow-xs">
      <table className={cn("w-full wrap-normal max-md:whitespace-nowrap", className)} {...props} />
    </div>
  );
}

export const TableHeader = styled("thead", "border-b bg-muted/60");
export const TableBody = styled("tbody", "divide-y *:hover:bg-muted/50");
export const TableFooter = styled("tfoot", "border-t bg-muted/60 font-medium");
export const TableRow = styled("tr", "relative");
export const TableHead = styled(
  "th",
  "h-9 px-3 text-left text-xs font-medium whitespace-nowrap text-muted-foreground first:pl-4 last:pr-4",
);
export const TableCell = styled("td", "h-11 px-3 py-1.5 first:pl-4 last:pr-4");
