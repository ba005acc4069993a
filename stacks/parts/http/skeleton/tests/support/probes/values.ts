// Looks inside the values that tests sent and received.
import { isRecord } from "../../../contract/lib/conform";

export function leaves(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isRecord(value)) return Object.values(value).flatMap(leaves);
  return value === undefined ? [] : [value];
}

export function strings(value: unknown): string[] {
  return leaves(value).filter((leaf) => typeof leaf === "string");
}

/** What a JWT says of itself, unverified. Other text claims nothing. */
export function claims(token: string): { sub?: unknown; exp?: unknown } {
  const payload = /^eyJ[\w-]+\.([\w-]+)\.[\w-]+$/.exec(token)?.[1];
  try {
    return { ...JSON.parse(Buffer.from(payload ?? "", "base64url").toString()) };
  } catch {
    return {};
  }
}
