import MenuIcon from "lucide-react/icons/menu";
import Link from "next/link";
import { usePathname, useRouter } from "next/navigation";
import { useState } from "react";
import { app } from "@/app.config";
import { Button } from "@/components/ui/button";
import { Sheet, SheetContent, SheetTitle, SheetTrigger } from "@/components/ui/sheet";
import { cn } from "@/lib/utils";
import { useUser } from "@/session/user";
import { useCommand } from "./commands";
import type { AppConfig } from "./config";

function usePages() {
  const user = useUser();
  return app.pages.filter((page) => user !== null || !page.guarded);
}

export function Navigation({
  className,
  onNavigate,
}: {
  className?: string;
  onNavigate?: () => void;
}) {
  const pages = usePages();
  const here = `${usePathname()}/`;
  // The closest page above this one; "/" stands for any that has no other.
  const [current] = pages
    .map(({ href }) => href)
    .filter((href) => href === "/" || here.startsWith(`${href}/`))
    .sort((a, b) => b.length - a.length);
  return (
    <nav aria-label="Main" className={cn("flex flex-col gap-0.5", className)}>
      {pages.map(({ title, href, icon: Icon }) => (
        <Link
          key={href}
          href={href}
          onClick={onNavigate}
          aria-current={href === current ? "page" : undefined}
          className="flex h-8 shrink-0 items-center gap-2.5 rounded-md px-2.5 font-medium text-muted-foreground -outline-offset-2 hover:bg-accent hover:text-foreground aria-[current]:bg-primary-soft aria-[current]:text-primary"
        >
          <Icon />
          <span className="truncate">{title}</span>
        </Link>
      ))}
    </nav>
  );
}

export function NavigationDrawer() {
  const [open, setOpen] = useState(false);
  return (
    <Sheet open={open} onOpenChange={setOpen}>
      <SheetTrigger asChild>
        <Button
          variant="ghost"
          size="icon"
          aria-label="Open navigation"
          className="-ml-1.5 md:hidden"
        >
          <MenuIcon />
        </Button>
      </SheetTrigger>
      <SheetContent side="left" className="max-w-72">
        <SheetTitle className="pr-8">{app.title}</SheetTitle>
        <Navigation className="*:h-10" onNavigate={() => setOpen(false)} />
      </SheetContent>
    </Sheet>
  );
}

export function NavigationCommands() {
  return usePages().map((page, index) => (
    <GoTo key={page.href} page={page} shortcut={index < 9 ? `g ${index + 1}` : undefined} />
  ));
}

function GoTo({ page, shortcut }: { page: AppConfig["pages"][number]; shortcut?: string }) {
  const router = useRouter();
  useCommand({
    label: page.title,
    icon: page.icon,
    shortcut,
    group: "Go to",
    run: () => router.push(page.href),
  });
  return null;
}
