// Between a call's values and the wire.
import type { Input, Operation } from "./operation";

function toText(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** A list repeats its name; a field with no value is left out. */
function toPairs(fields: object = {}): [string, unknown][] {
  return Object.entries(fields).flatMap(([name, value]) =>
    [value ?? []].flat().map((item): [string, unknown] => [name, item]),
  );
}

export function toTextPairs(fields?: object): [string, string][] {
  return toPairs(fields).map(([name, value]) => [name, toText(value)]);
}

export function pathOf({ path }: Operation, { params }: Input = {}): string {
  const values = new Map(toTextPairs(params));
  return path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values.get(name) ?? ""));
}

export function encodeBody({ sends }: Operation, body: unknown, headers: Headers) {
  if (!sends) return undefined;
  if (sends === "application/x-www-form-urlencoded")
    return new URLSearchParams(toTextPairs(body as object));
  if (sends === "multipart/form-data") {
    const form = new FormData();
    for (const [name, value] of toPairs(body as object))
      form.append(name, value instanceof Blob ? value : toText(value));
    return form;
  }
  headers.set("content-type", sends);
  return sends.includes("json")
    ? JSON.stringify(body === undefined ? {} : body)
    : (body as BodyInit);
}

export async function decodeBody({ receives }: Operation, response: Response): Promise<unknown> {
  // Read even when it is empty: the browser reports an unread response as a failed request.
  const bytes = new Uint8Array(await response.arrayBuffer());
  if (!receives || response.status === 204) return undefined;
  if (receives === "bytes") return bytes;
  const text = new TextDecoder().decode(bytes);
  return receives === "json" ? JSON.parse(text) : text;
}
