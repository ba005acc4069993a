// One registry feeds the command palette, the keyboard shortcuts and their help.
import type { LucideIcon } from "lucide-react";
import { useEffect, useRef, useSyncExternalStore } from "react";

export const groups = ["This page", "Go to", "General"] as const;

export interface Command {
  label: string;
  run: () => void;
  icon?: LucideIcon;
  /** A key ("n"), or two in turn ("g 1"). */
  shortcut?: string;
  group?: (typeof groups)[number];
}

const none: Command[] = [];
let commands = none;
const listeners = new Set<() => void>();

function publish(next: Command[]) {
  commands = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useCommands(): Command[] {
  return useSyncExternalStore(
    subscribe,
    () => commands,
    () => none,
  );
}

/** Offers a command for as long as the calling component is on screen. */
export function useCommand({
  label,
  run,
  icon,
  shortcut,
  group = "This page",
  enabled = true,
}: Command & { enabled?: boolean }) {
  const latest = useRef(run);
  useEffect(() => {
    latest.current = run;
  });
  useEffect(() => {
    if (!enabled) return;
    const command = { label, icon, shortcut, group, run: () => latest.current() };
    publish([...commands, command]);
    return () => publish(commands.filter((other) => other !== command));
  }, [label, icon, shortcut, group, enabled]);
}

const sequenceMilliseconds = 1000;

/** Runs commands by their shortcuts, unless someone is typing or a dialog or menu has the keys. */
export function useShortcuts() {
  useEffect(() => {
    let last = { key: "", at: 0 };
    function onKeyDown(event: KeyboardEvent) {
      if (event.metaKey || event.ctrlKey || event.altKey || event.repeat) return;
      const busy = "input, textarea, select, [contenteditable], [role=dialog], [role=menu]";
      if (event.target instanceof Element && event.target.closest(busy)) return;
      const sequence =
        event.timeStamp - last.at < sequenceMilliseconds ? `${last.key} ${event.key}` : event.key;
      last = { key: event.key, at: event.timeStamp };
      const bound = (keys: string) => commands.findLast(({ shortcut }) => shortcut === keys);
      const command = bound(sequence) ?? bound(event.key);
      if (!command) return;
      event.preventDefault();
      command.run();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}
