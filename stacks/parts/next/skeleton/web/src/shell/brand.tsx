import Link from "next/link";
import { app } from "@/app.config";
import { cn } from "@/lib/utils";

export function Brand({ className }: { className?: string }) {
  return (
    <Link
      href="/"
      aria-label={`${app.title} home`}
      className={cn(
        "flex min-w-0 items-center gap-2.5 rounded-md text-base font-semibold tracking-tight",
        className,
      )}
    >
      <span className="grid size-7 shrink-0 place-items-center rounded-md bg-linear-to-br from-primary/75 to-primary text-primary-foreground shadow-control">
        <app.icon />
      </span>
      <span className="truncate">{app.title}</span>
    </Link>
  );
}
