// Refusals that feature code throws. Anything else that is thrown becomes a 500.
import { invalidStatus, malformedBody } from "../../contract/conventions";
import type { Problem } from "../../contract/lib/conform";

export class HttpError extends Error {
  extra = new Map<string, unknown>();

  constructor(
    readonly status: number,
    message: string,
    readonly code?: string,
    readonly details: Problem[] = [],
  ) {
    super(message);
  }

  /** Gives the fields that the error format marks "$extra". */
  with(fields: Record<string, unknown>): this {
    this.extra = new Map(Object.entries(fields));
    return this;
  }
}

export function httpError(status: number, message: string, code?: string, details?: Problem[]) {
  return new HttpError(status, message, code, details);
}

function refusal(status: number, fallback: string) {
  return (message = fallback, code?: string, details?: Problem[]) =>
    new HttpError(status, message, code, details);
}

export const invalid = refusal(invalidStatus, "Invalid request");
export const unauthorized = refusal(401, "Authentication required");
export const forbidden = refusal(403, "Forbidden");
export const notFound = refusal(404, "Not found");
export const conflict = refusal(409, "Conflict");

export function malformed(expected: string) {
  const { status, code } = malformedBody;
  return new HttpError(status, `The body is not valid ${expected}`, code ?? undefined);
}

/** Unwraps the result of a look-up, or answers 404. */
export function found<T>(value: T | null | undefined, message?: string, code?: string): T {
  if (value === null || value === undefined) throw notFound(message, code);
  return value;
}

export function notImplemented(): never {
  throw new HttpError(501, "Not implemented");
}
