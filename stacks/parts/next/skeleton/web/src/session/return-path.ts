import { app } from "@/app.config";

/** Where to go after signing in: `?next=`, unless that leads off this site. */
export function returnPath(): string {
  const next = new URLSearchParams(location.search).get("next");
  const url = next ? URL.parse(next, location.origin) : null;
  // A path that starts with two slashes would be read as another host.
  const isLocal = url?.origin === location.origin && !url.pathname.startsWith("//");
  return isLocal && url.pathname !== location.pathname
    ? url.pathname + url.search + url.hash
    : app.home;
}

export function withReturnPath(path: string, next = returnPath()): string {
  return next === app.home ? path : `${path}?${new URLSearchParams({ next })}`;
}
