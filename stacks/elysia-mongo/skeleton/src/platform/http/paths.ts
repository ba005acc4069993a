import { isParameter } from "../../../contract/lib/paths";

/**
 * Elysia refuses two names for a parameter at one position (/a/:id and /a/:aId/b). So it routes
 * by position, and `pathParameters` recovers the names.
 */
export function routerPattern(template: string): string {
  return template
    .split("/")
    .map((segment, position) => (isParameter(segment) ? `:p${position}` : segment))
    .join("/");
}

/** Bun gives a relative `request.url` when the Host header is missing or malformed. */
export function requestUrl(request: Request): URL {
  return new URL(request.url, "http://localhost");
}
