import KeyboardIcon from "lucide-react/icons/keyboard";
import { type ComponentProps, useState } from "react";
import { Button } from "@/components/ui/button";
import { Dialog, DialogContent, DialogTitle, DialogTrigger } from "@/components/ui/dialog";
import { Kbd } from "@/components/ui/kbd";
import { useCommand, useCommands } from "./commands";

export function ShortcutHelp() {
  const [open, setOpen] = useState(false);
  const label = "Keyboard shortcuts";
  useCommand({
    label,
    icon: KeyboardIcon,
    shortcut: "?",
    group: "General",
    run: () => setOpen(true),
  });
  const commands = [{ label: "Command palette", shortcut: "Ctrl/⌘ K" }, ...useCommands()];
  return (
    <Dialog open={open} onOpenChange={setOpen}>
      <DialogTrigger asChild>
        <Button
          variant="ghost"
          size="icon-sm"
          aria-label={label}
          title={label}
          className="max-md:hidden"
        >
          <KeyboardIcon />
        </Button>
      </DialogTrigger>
      <DialogContent>
        <DialogTitle>{label}</DialogTitle>
        <dl className="divide-y">
          {commands.map(
            ({ label, shortcut }, index) =>
              shortcut && (
                <div key={index} className="flex items-center justify-between gap-4 py-2">
                  <dt>{label}</dt>
                  <dd>
                    <Keys shortcut={shortcut} />
                  </dd>
                </div>
              ),
          )}
        </dl>
      </DialogContent>
    </Dialog>
  );
}

export function Keys({ shortcut, ...props }: ComponentProps<"span"> & { shortcut: string }) {
  return (
    <span className="flex gap-1" {...props}>
      {shortcut.split(" ").map((key, index) => (
        <Kbd key={index} className="capitalize">
          {key}
        </Kbd>
      ))}
    </span>
  );
}
