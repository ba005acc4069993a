import { Kind, type TSchema } from "@sinclair/typebox";
import { uniqueEmail } from "../unique";

/** A plain value for a field that the test left out. It may miss a pattern. */
export function sample(schema: TSchema): unknown {
  if ("const" in schema) return schema.const;
  if (schema.anyOf) return sample(schema.anyOf[0]);
  switch (schema.format ?? schema.type ?? schema[Kind]) {
    case "Choice":
      return schema.enum[0];
    case "DateTime":
      return "2030-01-01T10:00:00Z";
    case "date":
      return "2030-01-01";
    case "email":
      return uniqueEmail();
    case "uuid":
      return crypto.randomUUID();
    case "boolean":
      return true;
    case "integer":
    case "number":
      return schema.minimum ?? Math.min(1, schema.maximum ?? 1);
    case "array":
      return Array.from({ length: schema.minItems ?? 0 }, () => sample(schema.items));
    case "object":
      return Object.fromEntries(
        (schema.required ?? []).map((key: string) => [key, sample(schema.properties[key])]),
      );
    default:
      return "x".repeat(schema.minLength ?? 1);
  }
}
