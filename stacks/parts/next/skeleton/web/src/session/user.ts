// Who is signed in. `source.ts` owns the credential, and reports changes here.
import { useSyncExternalStore } from "react";
import { cache } from "@/api/cache";

export interface User {
  id: string;
  name: string;
  email: string;
}

/** `undefined` until the browser has looked, which is always so on the server. */
let current: User | null | undefined;
const listeners = new Set<() => void>();

export function setUser(user: User | null) {
  if (JSON.stringify(user) === JSON.stringify(current)) return;
  // One person's data must never be shown to the next.
  if (user?.id !== current?.id) cache.clear();
  current = user;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useUser(): User | null | undefined {
  return useSyncExternalStore(
    subscribe,
    () => current,
    () => undefined,
  );
}
