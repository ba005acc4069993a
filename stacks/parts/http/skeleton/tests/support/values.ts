// Looks inside the values that tests sent and received.
import { isRecord } from "../../contract/lib/conform";

export function leaves(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isRecord(value)) return Object.values(value).flatMap(leaves);
  return value === undefined ? [] : [value];
}

export function strings(value: unknown): string[] {
  return leaves(value).filter((leaf) => typeof leaf === "string");
}

export function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as T;
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]);
  return Object.fromEntries(entries);
}

/** What a JWT says of itself, unverified. Other text claims nothing. */
export function claims(token: string): Record<string, unknown> {
  const payload = /^eyJ[\w-]+\.([\w-]+)\.[\w-]+$/.exec(token)?.[1];
  try {
    return { ...JSON.parse(Buffer.from(payload ?? "", "base64url").toString()) };
  } catch {
    return {};
  }
}
