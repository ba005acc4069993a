import type { ComponentProps } from "react";
import { cn } from "@/lib/utils";

/** `value` is a percentage. */
export function Progress({
  className,
  value,
  ...props
}: ComponentProps<"div"> & { value: number; "aria-label": string }) {
  // 0 of 0 is NaN, and shows as nothing done.
  const percent = Math.round(Math.min(100, Math.max(0, value || 0)));
  return (
    <div
      role="progressbar"
      aria-valuenow={percent}
      className={cn("h-1.5 w-full overflow-hidden rounded-pill bg-border", className)}
      {...props}
    >
      <div
        className="h-full rounded-pill bg-primary transition-[width]"
        style={{ width: `${percent}%` }}
      />
    </div>
  );
}
