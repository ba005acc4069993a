import LogOutIcon from "lucide-react/icons/log-out";
import Link from "next/link";
import { app } from "@/app.config";
import { Button } from "@/components/ui/button";
import {
  DropdownMenu,
  DropdownMenuContent,
  DropdownMenuItem,
  DropdownMenuLabel,
  DropdownMenuSeparator,
  DropdownMenuTrigger,
} from "@/components/ui/dropdown-menu";
import { UserAvatar } from "@/components/user-avatar";
import { cn } from "@/lib/utils";
import { signOut } from "@/session/source";
import { useUser } from "@/session/user";
import { useCommand } from "./commands";

export function AccountMenu({ showName, className }: { showName?: boolean; className?: string }) {
  const user = useUser();
  const leave = () => void signOut();
  useCommand({
    label: "Sign out",
    icon: LogOutIcon,
    group: "General",
    enabled: Boolean(user),
    run: leave,
  });
  if (user === null && app.signIn) {
    return (
      <Button asChild size="sm" className={className}>
        <Link href={app.signIn}>Sign in</Link>
      </Button>
    );
  }
  if (!user) return null;
  const name = user.name || user.email || "Account";
  return (
    <DropdownMenu>
      <DropdownMenuTrigger asChild>
        <Button
          variant="ghost"
          aria-label={`Account menu: ${name}`}
          className={cn("min-w-0 shrink justify-start gap-2 px-1 text-foreground", className)}
        >
          <UserAvatar name={name} />
          {showName && <span className="truncate max-md:hidden">{name}</span>}
        </Button>
      </DropdownMenuTrigger>
      <DropdownMenuContent align="end" className="min-w-56">
        <DropdownMenuLabel>
          <div className="truncate text-sm font-medium text-foreground">{name}</div>
          {user.email !== name && <div className="truncate">{user.email}</div>}
        </DropdownMenuLabel>
        <DropdownMenuSeparator />
        <DropdownMenuItem onSelect={leave}>
          <LogOutIcon />
          Sign out
        </DropdownMenuItem>
      </DropdownMenuContent>
    </DropdownMenu>
  );
}
