import { errorBody } from "./operations";

export interface Problem {
  field: string;
  message: string;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly problems: Problem[] = [],
    readonly code?: string,
  ) {
    super(message);
  }
}

export async function errorFrom(response: Response): Promise<ApiError> {
  const body: unknown = await response.json().catch(() => undefined);
  const [message, details, code] = ["$message", "$details", "$code"].map((part) =>
    pick(part, errorBody, body),
  );
  return new ApiError(
    response.status,
    typeof message === "string"
      ? message
      : `The server answered ${response.status}. Try again in a moment.`,
    Array.isArray(details) ? details : [],
    typeof code === "string" ? code : undefined,
  );
}

/** What `body` holds where the error format has the placeholder `part`. */
function pick(part: string, format: unknown, body: unknown): unknown {
  if (format === part) return body;
  if (!(format instanceof Object && body instanceof Object)) return undefined;
  return Object.entries(format)
    .map(([key, inner]) => pick(part, inner, Reflect.get(body, key)))
    .find((found) => found !== undefined);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : "Try again in a moment.";
}
