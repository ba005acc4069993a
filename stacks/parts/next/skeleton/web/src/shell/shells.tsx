"use client";

import type { ReactNode } from "react";
import { AccountMenu } from "./account-menu";
import { Brand } from "./brand";
import { CommandPalette } from "./command-palette";
import { Navigation, NavigationCommands, NavigationDrawer } from "./navigation";
import { ShortcutHelp } from "./shortcut-help";
import { ThemeToggle } from "./theme-toggle";

interface ShellProps {
  /** More buttons, beside the theme's. */
  tools?: ReactNode;
  children: ReactNode;
}

/** On a phone the sidebar folds into a bar along the top. */
export function SidebarShell({ tools, children }: ShellProps) {
  return (
    <div className="flex min-h-dvh bg-sidebar max-md:flex-col">
      <SkipLink />
      <header className="sticky top-0 z-30 flex shrink-0 gap-1.5 bg-sidebar max-md:h-13 max-md:items-center max-md:border-b max-md:px-4 md:h-dvh md:w-60 md:flex-col md:gap-3 md:p-3">
        <NavigationDrawer />
        <Brand className="max-md:mr-auto md:m-1" />
        <CommandPalette />
        <Navigation className="flex-1 overflow-y-auto max-md:hidden" />
        <div className="flex items-center justify-end gap-0.5">
          <AccountMenu showName className="max-md:order-last md:flex-1" />
          {tools}
          <ShortcutHelp />
          <ThemeToggle />
        </div>
      </header>
      <div className="flex min-w-0 flex-1 flex-col bg-background md:my-2 md:mr-2 md:rounded-xl md:border md:shadow-xs">
        <Main>{children}</Main>
      </div>
    </div>
  );
}

export function TopBarShell({ tools, children }: ShellProps) {
  return (
    <div className="flex min-h-dvh flex-col bg-linear-to-b from-brand/6 to-transparent to-[18rem]">
      <SkipLink />
      <header className="sticky top-0 z-30 border-b bg-card">
        <div className="mx-auto flex h-14 max-w-7xl items-center gap-1.5 px-4 md:px-8">
          <NavigationDrawer />
          <Brand className="max-md:mr-auto md:max-w-64 md:shrink-0" />
          <Navigation className="mx-5 flex-1 flex-row overflow-x-auto max-md:hidden" />
          <CommandPalette className="md:mr-1 lg:w-52" />
          {tools}
          <ShortcutHelp />
          <ThemeToggle />
          <AccountMenu className="shrink-0" />
        </div>
      </header>
      <Main>{children}</Main>
    </div>
  );
}

/** One card on an otherwise empty screen, for signing in. */
export function EntryShell({ children }: { children: ReactNode }) {
  return (
    <div className="flex min-h-dvh flex-col items-center gap-6 bg-sidebar bg-radial-[70%_45%_at_50%_0%] from-brand/18 to-transparent px-4 pt-[14dvh] pb-8">
      <header className="flex max-w-full">
        <Brand className="text-xl" />
        <div className="absolute top-4 right-4">
          <ThemeToggle />
        </div>
      </header>
      <main className="flex w-full max-w-sm flex-col gap-5 rounded-xl border bg-card p-6 shadow-lg sm:p-7">
        {children}
      </main>
    </div>
  );
}

function Main({ children }: { children: ReactNode }) {
  return (
    <main
      id="main"
      className="mx-auto flex w-full max-w-7xl flex-1 flex-col gap-5 p-4 pt-5 md:px-8 md:py-7"
    >
      <NavigationCommands />
      {children}
    </main>
  );
}

function SkipLink() {
  return (
    <a
      href="#main"
      className="fixed top-2 left-2 z-50 rounded-md bg-primary px-3 py-2 text-primary-foreground not-focus:-translate-y-20"
    >
      Skip to content
    </a>
  );
}
