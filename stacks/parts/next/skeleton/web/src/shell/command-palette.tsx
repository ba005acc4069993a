import { Command } from "cmdk";
import CornerDownRightIcon from "lucide-react/icons/corner-down-right";
import SearchIcon from "lucide-react/icons/search";
import { useEffect, useRef, useState } from "react";
import { Button } from "@/components/ui/button";
import { Dialog, DialogContent, DialogTitle, DialogTrigger } from "@/components/ui/dialog";
import { Kbd } from "@/components/ui/kbd";
import { cn } from "@/lib/utils";
import { groups, useCommands } from "./commands";
import { Keys } from "./shortcut-help";

/** The palette, and the button that opens it. */
export function CommandPalette({ className }: { className?: string }) {
  const [open, setOpen] = useState(false);
  const chosen = useRef<() => void>(null);

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      setOpen((wasOpen) => !wasOpen);
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  // A command runs once the palette has let go of the focus, so that it can take it.
  function onClosed(event: Event) {
    if (!chosen.current) return;
    event.preventDefault();
    chosen.current();
    chosen.current = null;
  }

  function choose(run: () => void) {
    chosen.current = run;
    setOpen(false);
  }

  return (
    <Dialog open={open} onOpenChange={setOpen}>
      <DialogTrigger asChild>
        <Button
          variant="outline"
          className={cn("gap-2 border-border px-2 font-normal text-muted-foreground", className)}
        >
          <SearchIcon />
          <span className="mr-auto max-md:sr-only">Jump to…</span>
          <Kbd aria-hidden className="max-md:hidden">
            ⌘K
          </Kbd>
        </Button>
      </DialogTrigger>
      <DialogContent
        showCloseButton={false}
        onCloseAutoFocus={onClosed}
        className="max-w-xl gap-0 p-0"
      >
        <DialogTitle className="sr-only">Command palette</DialogTitle>
        <Choices onChoose={choose} />
      </DialogContent>
    </Dialog>
  );
}

function Choices({ onChoose }: { onChoose: (run: () => void) => void }) {
  const commands = useCommands();
  return (
    <Command label="Command" loop vimBindings={false}>
      <div className="flex items-center gap-2.5 border-b px-4">
        <SearchIcon className="text-muted-foreground" />
        <Command.Input
          placeholder="Type a command or a page…"
          className="h-12 w-full text-base outline-none placeholder:text-muted-foreground"
        />
      </div>
      <Command.List className="max-h-96 overflow-y-auto p-1.5">
        <Command.Empty className="py-8 text-center text-muted-foreground">
          Nothing matches.
        </Command.Empty>
        {groups
          .filter((group) => commands.some((command) => command.group === group))
          .map((group) => (
            <Command.Group
              key={group}
              heading={
                <span className="block px-2.5 py-1.5 text-xs text-muted-foreground">{group}</span>
              }
            >
              {commands
                .filter((command) => command.group === group)
                .map(({ label, icon: Icon = CornerDownRightIcon, shortcut, run }, index) => (
                  <Command.Item
                    key={label + index}
                    value={label}
                    onSelect={() => onChoose(run)}
                    className="flex h-9 cursor-pointer items-center gap-2.5 rounded-md px-2.5 aria-selected:bg-accent"
                  >
                    <Icon className="text-muted-foreground" />
                    <span className="flex-1 truncate">{label}</span>
                    {shortcut && <Keys aria-hidden shortcut={shortcut} />}
                  </Command.Item>
                ))}
            </Command.Group>
          ))}
      </Command.List>
    </Command>
  );
}
