import ChevronLeftIcon from "lucide-react/icons/chevron-left";
import Link from "next/link";
import type { ReactNode } from "react";
import { cn } from "@/lib/utils";
import { styled } from "./ui/styled";
import { Badge } from "./ui/badge";

interface PageHeaderProps {
  title: string;
  description?: ReactNode;
  back?: { href: string; label: string };
  /** The page's actions. */
  children?: ReactNode;
}

export function PageHeader({ title, description, back, children }: PageHeaderProps) {
  return (
    <header className="flex flex-wrap items-end justify-between gap-x-6 gap-y-3">
      <div className="flex min-w-0 flex-col gap-1">
        {back && (
          <Link
            href={back.href}
            className="-ml-1 flex min-h-6 w-fit items-center gap-0.5 text-muted-foreground hover:text-foreground"
          >
            <ChevronLeftIcon />
            {back.label}
          </Link>
        )}
        <h1 className="text-2xl font-semibold tracking-tight">{title}</h1>
        {description && <div className="max-w-2xl text-muted-foreground">{description}</div>}
      </div>
      {children && <Toolbar>{children}</Toolbar>}
    </header>
  );
}

export const Toolbar = styled("div", "flex min-w-0 flex-wrap items-center gap-2");

interface SectionProps {
  title: string;
  count?: number;
  actions?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** A region of the page, named by its heading. */
export function Section({ title, count, actions, className, children, ...props }: SectionProps) {
  return (
    <section aria-label={title} className={cn("flex min-w-0 flex-col gap-3", className)} {...props}>
      <div className="flex min-h-7 flex-wrap items-center gap-2">
        <h2 className="min-w-0 font-semibold">{title}</h2>
        {count !== undefined && <Badge variant="secondary">{count}</Badge>}
        {actions && <Toolbar className="ml-auto">{actions}</Toolbar>}
      </div>
      {children}
    </section>
  );
}
