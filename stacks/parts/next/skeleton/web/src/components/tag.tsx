import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { cn } from "@/lib/utils";
import { Badge } from "./ui/badge";

const hues = ["blue", "orange", "teal", "pink", "green", "purple", "yellow", "red"] as const;

export type Color = (typeof hues)[number] | "gray" | "primary";

/** Each colour as text on its own tint. */
export const tints: Record<Color, string> = {
  primary: "bg-primary-soft text-primary",
  gray: "bg-secondary text-muted-foreground",
  red: "bg-tag-red-soft text-tag-red",
  orange: "bg-tag-orange-soft text-tag-orange",
  yellow: "bg-tag-yellow-soft text-tag-yellow",
  green: "bg-tag-green-soft text-tag-green",
  teal: "bg-tag-teal-soft text-tag-teal",
  blue: "bg-tag-blue-soft text-tag-blue",
  purple: "bg-tag-purple-soft text-tag-purple",
  pink: "bg-tag-pink-soft text-tag-pink",
};

/** The same text always gets the same colour. */
export function colorOf(text: string): Color {
  let hash = 0;
  for (const character of text) hash = (hash * 31 + character.charCodeAt(0)) % 9973;
  return hues[hash % hues.length];
}

export function Tag({
  color,
  className,
  children,
  ...props
}: Omit<ComponentProps<"span">, "color"> & { color?: Color }) {
  const tint = tints[color ?? (typeof children === "string" ? colorOf(children) : "gray")];
  return (
    <Badge className={cn(tint, className)} {...props}>
      <span className="size-1.5 shrink-0 rounded-pill bg-current" />
      {children}
    </Badge>
  );
}

export function IconTile({
  icon: Icon,
  color = "primary",
  className,
}: {
  icon: LucideIcon;
  color?: Color;
  className?: string;
}) {
  return (
    <span
      className={cn(
        "grid size-8 shrink-0 place-items-center rounded-md ring-1 ring-current/12 ring-inset",
        tints[color],
        className,
      )}
    >
      <Icon className="size-1/2" />
    </span>
  );
}
