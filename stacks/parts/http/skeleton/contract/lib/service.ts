// The shape of the outside services in ../services.ts.
import type { TSchema } from "@sinclair/typebox";

export interface ServiceCall {
  method: string;
  path: string;
  query?: TSchema;
  body?: TSchema;
  response?: TSchema;
}

/** A JSON API that the app calls. */
export interface HttpService {
  name: string;
  /** Where the API key goes. */
  key?: { header: string; scheme?: string } | { query: string };
  calls: Record<string, ServiceCall>;
}

/** A service that calls the app, and signs each delivery with HMAC-SHA256. */
export interface Webhook {
  name: string;
  signature: "hex" | "stripe" | "standard";
  /** Carries the signature. */
  header: string;
}
