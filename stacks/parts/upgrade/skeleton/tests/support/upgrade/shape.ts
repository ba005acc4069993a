// Whether stored rows fit their entity.
import { conform, summarize } from "../../../contract/lib/conform";
import type { Row, StoredEntity } from "./types";

/** Each field of the row that does not fit, with what is wrong. */
export function misfits({ fields }: StoredEntity, row: Row): [field: string, problem: string][] {
  return Object.entries(fields).flatMap(([name, { schema, isOptional }]): [string, string][] => {
    const value = row[name];
    if (isOptional && isUnset(value)) return [];
    if (value === undefined) return [[name, "is missing"]];
    const { problems } = conform(schema, value, "response");
    const named = problems.map(({ field, message }) => ({ field: field || "it", message }));
    return problems.length > 0 ? [[name, `does not fit (${summarize(named)})`]] : [];
  });
}

export function isUnset(value: unknown): boolean {
  return value === undefined || value === null;
}

/** As it would be read back from a file. */
export function asJson<T>(value: T): T {
  return JSON.parse(JSON.stringify(value));
}
