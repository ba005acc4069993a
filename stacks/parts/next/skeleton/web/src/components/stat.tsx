import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { type Color, IconTile } from "./tag";
import { styled } from "./ui/styled";

// Tiles grow to fill each row, so a phone never shows one beside a gap.
export const Stats = styled("div", "flex flex-wrap gap-2 sm:gap-3");

interface StatProps {
  label: string;
  value: ReactNode;
  hint?: ReactNode;
  icon?: LucideIcon;
  color?: Color;
}

export function Stat({ label, value, hint, icon, color }: StatProps) {
  return (
    <div
      role="group"
      aria-label={label}
      className="flex grow basis-24 items-start justify-between gap-2 rounded-lg border bg-card p-3 shadow-xs sm:basis-38 sm:p-4"
    >
      <div className="flex min-w-0 flex-col gap-1">
        <div className="text-xs font-medium text-muted-foreground">{label}</div>
        <div className="text-xl font-semibold tracking-tight tabular-nums sm:text-2xl">{value}</div>
        {hint && <div className="text-xs text-muted-foreground">{hint}</div>}
      </div>
      {icon && (
        <div className="max-sm:hidden">
          <IconTile icon={icon} color={color} />
        </div>
      )}
    </div>
  );
}
