import { type ClassValue, clsx } from "clsx";
import { extendTailwindMerge } from "tailwind-merge";

const merge = extendTailwindMerge({ extend: { theme: { radius: ["pill"], shadow: ["control"] } } });

/** Joins class names. Of two that clash, the later wins. */
export function cn(...classes: ClassValue[]): string {
  return merge(clsx(classes));
}
