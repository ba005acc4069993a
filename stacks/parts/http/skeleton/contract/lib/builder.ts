// TypeBox's builder, plus the few types that an HTTP contract needs and it lacks.
import {
  FormatRegistry,
  Kind,
  type Static,
  type StringOptions,
  type TSchema,
  Type,
  TypeRegistry,
} from "@sinclair/typebox";
import { formats, parseDateTime } from "./formats";

for (const [name, check] of Object.entries(formats)) FormatRegistry.Set(name, check);

TypeRegistry.Set<{ enum: unknown[] }>("Choice", (schema, value) => schema.enum.includes(value));
TypeRegistry.Set("File", (_, value) => value instanceof Blob);
TypeRegistry.Set("DateTime", (_, value) =>
  typeof value === "string"
    ? parseDateTime(value) !== undefined
    : value instanceof Date && !Number.isNaN(value.getTime()),
);

const additions = {
  Choice: <const T extends string>(values: T[]) =>
    Type.Unsafe<T>({ [Kind]: "Choice", enum: values }),

  /** ISO 8601 text on the wire, a `Date` in the app. */
  DateTime: () => Type.Unsafe<Date>({ [Kind]: "DateTime" }),

  File: () => Type.Unsafe<File>({ [Kind]: "File" }),

  /** Unlike `Record`, this checks the values of keys that contain a line break too. */
  Map: <S extends TSchema>(values: S) =>
    Type.Unsafe<Record<string, Static<S>>>(Type.Object({}, { additionalProperties: values })),

  /** Defaults are filled in before validation, so such a property is typed as present. */
  Default: <S extends TSchema>(schema: S, value: unknown): S => ({ ...schema, default: value }),

  /** For patterns with `\p{…}` classes, which need a flag that TypeBox does not set. */
  UnicodeString({ pattern, ...options }: StringOptions & { pattern: string }) {
    const expression = new RegExp(pattern, "u");
    FormatRegistry.Set(pattern, (text) => expression.test(text));
    return Type.String({ ...options, format: pattern });
  },
};

export const t = Object.assign({}, Type, additions);
