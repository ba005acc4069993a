// Fits a value to a schema (defaults in, unknown fields out), then validates it.
import { Kind, KindGuard, type TObject, type TSchema } from "@sinclair/typebox";
import { Value, type ValueError, ValueErrorType } from "@sinclair/typebox/value";
import { parseDateTime } from "./formats";

export interface Problem {
  field: string;
  message: string;
}

/** Only `text` (URLs, headers, forms, the environment) is coerced: in JSON, "5" is not a number. */
export type Source = "json" | "text" | "response";

interface Walk {
  source: Source;
  /** The recursive schemas entered so far, which their inner references point back to. */
  references: TSchema[];
}

const MAX_PROBLEMS = 20;
const NUMBER = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;

export function conform(schema: TSchema, input: unknown, source: Source) {
  const value = fit(schema, input, { source, references: [] });
  if (Value.Check(schema, value)) return { value, problems: [] };

  const problems = new Map<string, Problem>();
  for (const error of specific(Value.Errors(schema, value))) {
    const field = error.path.slice(1).replaceAll("/", ".");
    if (!problems.has(field)) problems.set(field, { field, message: explain(error) });
    if (problems.size === MAX_PROBLEMS) break;
  }
  return { value, problems: [...problems.values()] };
}

export function summarize(problems: Problem[]): string {
  return problems.map(({ field, message }) => `${field || "body"}: ${message}`).join("; ");
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function fit(schema: TSchema, input: unknown, walk: Walk): unknown {
  let value = input === undefined ? structuredClone(schema.default) : input;
  if (value === undefined) return undefined;
  if (schema.$id) walk = { ...walk, references: [...walk.references, schema] };

  if (KindGuard.IsThis(schema)) {
    const target = walk.references.find(({ $id }) => $id === schema.$ref);
    return target ? fit(target, value, walk) : value;
  }
  if (KindGuard.IsUnion(schema)) return fitUnion(schema.anyOf, value, walk);
  if (walk.source === "text") value = coerce(schema, value);

  if (KindGuard.IsObject(schema) && isRecord(value)) return fitObject(schema, value, walk);
  if (KindGuard.IsArray(schema) && Array.isArray(value)) {
    return value.map((item) => fit(schema.items, item, walk));
  }
  if (schema[Kind] === "DateTime" && typeof value === "string" && walk.source !== "response") {
    return parseDateTime(value) ?? value;
  }
  // Past 2^53 the parser has already rounded the number; NaN makes validation refuse it.
  if (KindGuard.IsInteger(schema) && typeof value === "number") {
    return Number.isSafeInteger(value) ? value : Number.NaN;
  }
  return value;
}

function fitObject(schema: TObject, value: Record<string, unknown>, walk: Walk) {
  // No prototype, so that keys such as `__proto__` and `constructor` are ordinary data.
  const result: Record<string, unknown> = Object.create(null);
  const values = KindGuard.IsSchema(schema.additionalProperties) && schema.additionalProperties;
  for (const key of Object.keys(values ? value : schema.properties)) {
    const given = Object.hasOwn(value, key) ? value[key] : undefined;
    const fitted = fit(values || schema.properties[key], given, walk);
    if (fitted !== undefined) result[key] = fitted;
  }
  return result;
}

/** Of the branches that accept the value, takes the one that drops the fewest of its fields. */
function fitUnion(branches: TSchema[], value: unknown, walk: Walk): unknown {
  const candidates = branches
    .filter((branch) => !hasOtherTag(branch, value))
    .map((branch) => ({ branch, fitted: fit(branch, value, walk) }));
  const valid = candidates.filter(({ branch, fitted }) =>
    Value.Check(branch, walk.references, fitted),
  );
  const kept = (fitted: unknown) =>
    isRecord(value) && isRecord(fitted)
      ? Object.keys(value).filter((key) => key in fitted).length
      : 0;
  const best = valid.toSorted((a, b) => kept(b.fitted) - kept(a.fitted)).at(0) ?? candidates.at(0);
  return best ? best.fitted : value;
}

/** Skipping these keeps a recursive tagged union from costing exponential time. */
function hasOtherTag(branch: TSchema, value: unknown): boolean {
  if (!KindGuard.IsObject(branch) || !isRecord(value)) return false;
  return Object.entries(branch.properties).some(
    ([key, tag]) => typeof tag.const === "string" && key in value && value[key] !== tag.const,
  );
}

function coerce(schema: TSchema, value: unknown): unknown {
  if (schema.type === "array") return Array.isArray(value) ? value : [value];
  if (typeof value !== "string") return value;
  switch (schema.type) {
    case "integer":
    case "number":
      return NUMBER.test(value) ? Number(value) : value;
    case "boolean":
      return value === "true" || value === "false" ? value === "true" : value;
    case "null":
      return value === "null" ? null : value;
    default:
      return value;
  }
}

/** For "X or null", what is wrong with the X says more than "matches neither". */
function* specific(errors: Iterable<ValueError>): Generator<ValueError> {
  for (const error of errors) {
    const branches = KindGuard.IsUnion(error.schema) ? error.schema.anyOf : [];
    const inner = error.errors.filter((_, index) => !KindGuard.IsNull(branches[index]));
    if (inner.length === 1) yield* specific(inner[0]);
    else yield error;
  }
}

function explain({ type, schema, message }: ValueError): string {
  if (type === ValueErrorType.ObjectRequiredProperty) return "Required";
  if (type === ValueErrorType.Union) return "Expected one of the allowed forms";
  if (schema[Kind] === "Choice") return `Expected one of: ${schema.enum.join(", ")}`;
  if (schema[Kind] === "DateTime") return "Expected an ISO 8601 date-time with Z or an offset";
  if (schema[Kind] === "File") return "Expected a file";
  return message;
}
