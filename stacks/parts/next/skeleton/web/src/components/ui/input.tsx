import type { ComponentProps } from "react";
import { cn } from "@/lib/utils";

// Phones zoom in on a control whose text is under 16px.
export const controlClasses =
  "w-full min-w-0 rounded-md border border-input bg-card px-2.5 text-sm text-foreground shadow-xs placeholder:text-muted-foreground focus-visible:border-ring focus-visible:outline-3 focus-visible:outline-offset-0 focus-visible:outline-ring/20 disabled:opacity-50 aria-invalid:border-destructive pointer-coarse:text-[1rem]";

export function Input({ className, ...props }: ComponentProps<"input">) {
  return (
    <input
      className={cn(controlClasses, "h-8 file:mr-2 file:h-full file:font-medium", className)}
      {...props}
    />
  );
}
