// Variations on a valid request, each with one thing changed.
import { Kind, type TSchema, Type } from "@sinclair/typebox";
import { isJson, type Operation } from "../../../contract/lib/operation";
import { isRecord } from "../../../contract/lib/conform";
import { spoil, TOKEN_FLAWS } from "../fakes/oidc";
import { signatureHeaders } from "../fakes/webhooks";
import { clip } from "../trace";
import type { Call } from "../transport";
import { mapStrings } from "../values";
import { type Edges, edges, type Medium } from "./edges";
import { sample } from "./sample";

export interface Mutant {
  change: string;
  call: Call;
}

/** One place in a request. */
interface Site {
  name: string;
  schema: TSchema;
  current: unknown;
  medium: Medium;
  put(value: unknown): Call;
}

type Mutants = Record<keyof Edges, Mutant[]>;

const MAX_DEPTH = 4;
const MOST_FORBIDDEN = 30;
const MOST_AWKWARD = 80;
const JWT = /eyJ[\w-]+\.[\w-]+\.[\w-]+/g;

export function mutants(operation: Operation, call: Call): Mutants {
  const groups = [...parts(operation, call)];
  return {
    forbidden: [
      ...flawedIdTokens(call),
      ...interleave(groups.map(({ forbidden }) => forbidden)).slice(0, MOST_FORBIDDEN),
    ],
    awkward: interleave(groups.map(({ awkward }) => awkward)).slice(0, MOST_AWKWARD),
  };
}

/** Wherever the request carries an outside provider's ID token, each flaw that it could have. */
export function flawedIdTokens({ endpoint, ...request }: Call): Mutant[] {
  return TOKEN_FLAWS.flatMap((flaw) => {
    const spoilt = mapStrings(request, (text) => text.replaceAll(JWT, (jwt) => spoil(jwt, flaw)));
    if (Bun.deepEquals(spoilt, request)) return [];
    return { change: `the ID token has the flaw "${flaw}"`, call: { ...spoilt, endpoint } };
  });
}

function* parts(operation: Operation, call: Call): Generator<Mutants> {
  const media = { params: "path", query: "text", headers: "header" } as const;
  for (const name of ["params", "query", "headers"] as const) {
    const schema = name === "headers" ? unsignedHeaders(operation) : operation[name];
    const put = (value: unknown) => ({ ...call, [name]: value });
    if (schema)
      yield* fields({ name, schema, current: call[name] ?? {}, medium: media[name], put }, 0);
  }
  if (!operation.body) return;

  const { schema, mediaType } = operation.body;
  const put = (body: unknown) => ({ ...call, body });
  if (!isJson(mediaType)) {
    const site = { name: "body", schema, current: call.body, medium: "text", put } as const;
    yield* schema.type === "object" ? fields(site, 0) : walk(site, 0);
    return;
  }
  yield { forbidden: [{ change: "the body is broken JSON", call: put('{"a":') }], awkward: [] };
  // A string is JSON text already.
  const current = typeof call.body === "string" ? undefined : call.body;
  const putJson = (value: unknown) => put(JSON.stringify(value));
  yield* walk({ name: "body", schema, current, medium: "json", put: putJson }, 0);
}

/** Signing would put right any change to the others. */
function unsignedHeaders({ headers, webhook }: Operation): TSchema | undefined {
  if (!headers || !webhook) return headers;
  const signed = signatureHeaders(webhook);
  const names = Object.keys(headers.properties);
  return Type.Omit(
    headers,
    names.filter((name) => signed.includes(name.toLowerCase())),
  );
}

function* walk(site: Site, depth: number): Generator<Mutants> {
  const { schema, current, medium } = site;
  if (depth > MAX_DEPTH || schema[Kind] === "This") return;
  if (schema.anyOf) {
    const branches: TSchema[] = schema.anyOf.filter(({ type }: TSchema) => type !== "null");
    if (branches.length < schema.anyOf.length) yield vary(site, { forbidden: [], awkward: [null] });
    for (const branch of branches) {
      // What one branch forbids, another may allow.
      for (const { awkward } of walk({ ...site, schema: branch }, depth))
        yield { forbidden: [], awkward };
    }
    return;
  }

  yield vary(site, edges(schema, current, medium));
  if (schema.type === "object") yield* fields(site, depth);
  if (schema.type === "array") {
    const [first, ...rest] = Array.isArray(current) ? current : (sample(schema) as unknown[]);
    const put = (value: unknown) => site.put([value, ...rest]);
    const item = { name: `${site.name}[0]`, schema: schema.items, current: first, medium, put };
    yield* walk(item, depth + 1);
  }
}

function* fields(parent: Site, depth: number): Generator<Mutants> {
  const { properties, required = [] } = parent.schema;
  const { medium } = parent;
  const record = isRecord(parent.current) ? parent.current : (sample(parent.schema) as object);
  const values: Record<string, unknown> = { ...record };
  for (const [field, schema] of Object.entries<TSchema>(properties)) {
    const key = medium === "header" ? field.toLowerCase() : field;
    const put = (value: unknown) => parent.put({ ...values, [key]: value });
    const site = { name: `${parent.name}.${field}`, schema, current: values[key], medium, put };
    yield* walk(site, depth + 1);

    const forbidden = [];
    if (medium !== "path" && required.includes(field) && !("default" in schema))
      forbidden.push(undefined);
    // A name that is given twice.
    if (medium === "text" && ["string", "integer", "number", "boolean"].includes(schema.type))
      forbidden.push([sample(schema), sample(schema)]);
    yield vary(site, { forbidden, awkward: [] });
  }
}

function vary({ name, put }: Site, { forbidden, awkward }: Edges): Mutants {
  const mutant = (value: unknown) => ({ change: `${name} is ${show(value)}`, call: put(value) });
  return { forbidden: forbidden.map(mutant), awkward: awkward.map(mutant) };
}

function show(value: unknown): string {
  if (value === undefined) return "left out";
  if (value instanceof File) return `a file of ${value.size} bytes, ${JSON.stringify(value.name)}`;
  if (typeof value === "string" && value.length > 60) return `${value.length} characters long`;
  return clip(JSON.stringify(value), 100);
}

/** Every list's first, then every list's second, so that a cap leaves no field out. */
function interleave<T>(lists: T[][]): T[] {
  const rounds = Math.max(0, ...lists.map(({ length }) => length));
  return Array.from({ length: rounds }, (_, at) =>
    lists.flatMap((list) => list.slice(at, at + 1)),
  ).flat();
}
