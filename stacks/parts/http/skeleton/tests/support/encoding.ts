// Between a test's values and the wire.
import { toPairs, toSearch, toText } from "../../contract/lib/fields";
import { contentAt, isForm, isJson, type Operation } from "../../contract/lib/operation";

/** Text and bytes go as they are, so that a test can send a malformed body. */
export function encodeBody(body: unknown, mediaType: string, headers: Headers) {
  if (body === undefined) return undefined;
  if (body instanceof FormData || body instanceof URLSearchParams || body instanceof Blob)
    return body;
  if (isForm(mediaType) && typeof body === "object" && body !== null) {
    return mediaType === "multipart/form-data" ? toForm(body) : toSearch(body);
  }
  if (!headers.has("content-type")) headers.set("content-type", mediaType);
  return typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
}

function toForm(fields: object): FormData {
  const form = new FormData();
  for (const [name, value] of toPairs(fields)) {
    if (value instanceof Blob) form.append(name, value);
    else form.append(name, toText(value));
  }
  return form;
}

export function decodeBody(response: Response, bytes: Uint8Array, operation?: Operation): unknown {
  const content =
    operation && response.status < 400 ? contentAt(operation, response.status) : undefined;
  if (content && !content.schema) return bytes;
  if (!content && bytes.length === 0) return undefined;
  const text = Buffer.from(bytes).toString();
  if (!isJson(response.headers.get("content-type") ?? "")) return text;
  try {
    return JSON.parse(text);
  } catch {
    // The contract check reports it, with the exchange.
    return text;
  }
}
