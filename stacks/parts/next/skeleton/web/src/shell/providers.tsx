"use client";

import { QueryClientProvider, useIsFetching, useIsMutating } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Toaster } from "sonner";
import { cache } from "@/api/cache";
import { useUser } from "@/session/user";
import { useShortcuts } from "./commands";

export function Providers({ children }: { children: ReactNode }) {
  useShortcuts();
  return (
    <QueryClientProvider client={cache}>
      <ActivityBar />
      {children}
      {/* Sonner announces each toast itself, but gives them no role. */}
      <div role="status" aria-live="off" className="fixed right-0 bottom-0 z-60 size-px">
        <Toaster className="toaster" />
      </div>
    </QueryClientProvider>
  );
}

/** A line along the top that appears when something is slow. Browser tests wait on its `aria-busy`. */
function ActivityBar() {
  const user = useUser();
  const requests = useIsFetching() + useIsMutating();
  return (
    <div
      aria-busy={user === undefined || requests > 0}
      className="pointer-events-none fixed top-0 -left-px z-60 h-0.5 w-px bg-primary aria-busy:w-11/12 aria-busy:transition-[width] aria-busy:delay-300 aria-busy:duration-5000 aria-busy:ease-out"
    />
  );
}
