// For one schema, the values that it forbids and the awkward ones that it may allow.
import { Kind, type TSchema } from "@sinclair/typebox";
import { sample } from "./sample";

export interface Edges {
  forbidden: unknown[];
  awkward: unknown[];
}

/** JSON keeps its types. The rest is text, and a header only ASCII. */
export type Medium = "json" | "text" | "path" | "header";

const OPERATOR = { $ne: null };
const METACHARACTERS = `([*\\"'`;
const AWKWARD_KEYS = ["$set", "a.b", "", "__proto__"];
/** Beyond these, the HTTP server would refuse the request before the app saw it. */
const LONGEST = { json: 50_000, text: 1000, path: 1000, header: 1000 };
const MOST_ITEMS = 200;

export function edges(schema: TSchema, current: unknown, medium: Medium): Edges {
  if (schema[Kind] === "Unknown")
    return { forbidden: [], awkward: [OPERATOR, { "a.b": 1 }, null, [], ""] };
  const { forbidden, awkward } = edgesOfType(schema, current, medium);
  if (medium === "json") forbidden.push(null, schema.type === "object" ? [] : OPERATOR);
  // These would change the route, or cannot be sent at all.
  const fits = (value: unknown) =>
    typeof value !== "string" ||
    ((medium === "json" || value.isWellFormed()) &&
      !(medium === "path" && value === "") &&
      !(medium === "header" && /[^ -~]/.test(value)));
  return { forbidden: forbidden.filter(fits), awkward: awkward.filter(fits) };
}

function edgesOfType(schema: TSchema, current: unknown, medium: Medium): Edges {
  if ("const" in schema) return { forbidden: ["not-the-constant"], awkward: [] };
  switch (schema.type ?? schema[Kind]) {
    case "Choice":
      return { forbidden: ["not-a-choice"], awkward: [] };
    case "DateTime":
      return {
        forbidden: ["2027-02-30T10:00:00Z", "2027-02-01T10:00:00"],
        awkward: ["9999-12-31T23:59:59Z", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59"],
      };
    case "File":
      return { forbidden: [], awkward: files(current) };
    case "boolean":
      return { forbidden: [medium === "json" ? "true" : "maybe"], awkward: [] };
    case "integer":
    case "number":
      return numbers(schema, medium);
    case "string":
      return texts(schema, typeof current === "string" ? current : "", medium);
    case "array":
      return lists(schema, Array.isArray(current) ? current[0] : undefined, medium);
    case "object":
      return { forbidden: [], awkward: maps(schema) };
    default:
      return { forbidden: [], awkward: [] };
  }
}

function numbers({ type, minimum, maximum }: TSchema, medium: Medium): Edges {
  const huge = type === "integer" ? Number.MAX_SAFE_INTEGER : 1e308;
  const [low, high] = [minimum ?? -huge, maximum ?? huge];
  const values = [high, low, 0, high + 1, low - 1, ...(type === "integer" ? [] : [low + 0.001])];
  const isOutside = (value: number) => value < low || value > high;
  return {
    forbidden: [
      ...values.filter(isOutside),
      medium === "json" ? "1" : "one",
      ...(type === "integer" ? [1.5] : []),
    ],
    awkward: [...new Set(values)].filter((value) => !isOutside(value)),
  };
}

function texts(schema: TSchema, current: string, medium: Medium): Edges {
  const { format, pattern, minLength = 0, maxLength = Number.POSITIVE_INFINITY } = schema;
  const forbidden: unknown[] = medium === "json" ? [1] : [];
  if (minLength > 0) forbidden.push("x".repeat(minLength - 1));
  if (maxLength < LONGEST[medium]) forbidden.push("x".repeat(maxLength + 1));

  switch (format) {
    case "date":
      return { forbidden: ["2027-02-30", ...forbidden], awkward: ["9999-12-31", "0000-01-01"] };
    case "uuid":
      return {
        forbidden: ["not-a-uuid", ...forbidden],
        awkward: ["00000000-0000-4000-8000-000000000000"],
      };
    case "email":
      return {
        forbidden: ["nobody", ...forbidden],
        awkward: [METACHARACTERS + (current || sample(schema))],
      };
    case "uri":
      // The app may fetch a URL, so no host appears that the test did not use itself.
      return { forbidden: ["no scheme", ...forbidden], awkward: ["x:", `${current}/%E0%A4(`] };
    default: {
      const odd = [METACHARACTERS, "a\0b", "", " ", "\ud800", "$id", "constructor"];
      const awkward = [
        ...odd.map((text) => text.padEnd(minLength, text.at(-1) ?? "x")),
        "x".repeat(Math.min(maxLength, LONGEST[medium])),
      ];
      // Still shaped like a date or a time, so a pattern lets it through.
      if (pattern) awkward.unshift(current.replaceAll(/\d/g, "9"), current.replaceAll(/\d/g, "0"));
      return { forbidden, awkward: [...new Set(awkward)].filter((text) => text !== current) };
    }
  }
}

function lists(schema: TSchema, current: unknown, medium: Medium): Edges {
  const { items, minItems = 0, maxItems } = schema;
  const repeat = (length: number) => Array.from({ length }, () => current ?? sample(items));
  const forbidden = [];
  if (medium === "json" && minItems > 0) forbidden.push(repeat(minItems - 1));
  if (medium === "json" && maxItems < MOST_ITEMS) forbidden.push(repeat(maxItems + 1));
  return { forbidden, awkward: [repeat(minItems), repeat(Math.max(2, minItems))] };
}

function maps({ additionalProperties }: TSchema): unknown[] {
  if (!additionalProperties) return [{}];
  return [...AWKWARD_KEYS.map((key) => ({ [key]: sample(additionalProperties) })), {}];
}

function files(current: unknown): File[] {
  const original = current instanceof Blob ? current : new Blob(["x"]);
  const { type } = original;
  return [
    new File([], "empty", { type }),
    new File([new Uint8Array([0, 255, 34, 10, 44])], "noise", { type }),
    new File([original], `é ${METACHARACTERS}`, { type }),
  ];
}
