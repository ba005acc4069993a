import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { type Color, IconTile } from "./tag";
import { styled } from "./ui/styled";

export const Stats = styled("div", "grid grid-cols-[repeat(auto-fit,minmax(9.5rem,1fr))] gap-3");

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
      className="flex items-start justify-between gap-2 rounded-lg border bg-card p-4 shadow-xs"
    >
      <div className="flex min-w-0 flex-col gap-1">
        <div className="text-xs font-medium text-muted-foreground">{label}</div>
        <div className="text-2xl font-semibold tracking-tight tabular-nums">{value}</div>
        {hint && <div className="text-xs text-muted-foreground">{hint}</div>}
      </div>
      {icon && <IconTile icon={icon} color={color} />}
    </div>
  );
}
