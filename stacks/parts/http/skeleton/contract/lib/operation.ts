// The shape of the contract in ../operations.ts.
import type { TObject, TSchema } from "@sinclair/typebox";
import type { Webhook } from "./service";

export interface Guard {
  header: string;
  scheme?: string;
}

export interface Content {
  mediaType: string;
  /** Absent for a response of raw bytes. */
  schema?: TSchema;
}

export interface Operation {
  method: string;
  path: string;
  guard?: string;
  guardOptional?: boolean;
  webhook?: Webhook;
  params?: TObject;
  query?: TObject;
  headers?: TObject;
  body?: Required<Content>;
  /** Success statuses, the usual one first. */
  statuses: number[];
  response?: Content;
  errors: number[];
}

export function isJson(mediaType: string): boolean {
  return /[/+]json\b/.test(mediaType);
}

export function isForm(mediaType: string): boolean {
  return mediaType === "multipart/form-data" || mediaType === "application/x-www-form-urlencoded";
}

/** A second success status such as 204 or 304 has no body, whatever the usual one carries. */
export function contentAt({ statuses, response }: Operation, status: number): Content | undefined {
  const bodiless = status === 204 || (status >= 300 && status !== statuses[0]);
  return bodiless ? undefined : response;
}
