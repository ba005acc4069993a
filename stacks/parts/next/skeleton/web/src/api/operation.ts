export interface Operation {
  method: string;
  path: string;
  /** Where the credential goes. */
  guard?: { header: string; scheme?: string };
  /** The request body's media type. */
  sends?: string;
  receives?: "json" | "text" | "bytes";
}

export interface Input {
  params?: object;
  query?: object;
  headers?: object;
  body?: unknown;
}
