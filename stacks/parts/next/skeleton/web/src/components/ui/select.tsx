import ChevronDownIcon from "lucide-react/icons/chevron-down";
import type { ComponentProps } from "react";
import { cn } from "@/lib/utils";
import { controlClasses } from "./input";

/** The native control, so that phones show their own picker. Its children are `<option>`s. */
export function Select({ className, ...props }: ComponentProps<"select">) {
  return (
    <span className={cn("relative inline-flex h-8 max-w-full min-w-0", className)}>
      <select
        className={cn(controlClasses, "cursor-pointer appearance-none truncate pr-7")}
        {...props}
      />
      <ChevronDownIcon className="pointer-events-none absolute top-1/2 right-2 size-3.5 -translate-y-1/2 text-muted-foreground" />
    </span>
  );
}
