// Plumbing for the reference apps. They exist to test the judges, so they keep everything in memory, passwords too.

export type Json = any;

let faultNames: string[] = [];

/** Declares the mistakes that `FAULT=name` switches on, and gives the test for whether one is on. */
export function faults<Name extends string>(...names: Name[]): (name: Name) => boolean {
  const chosen = process.env.FAULT;
  faultNames = names;
  if (chosen && !faultNames.includes(chosen)) throw new Error(`no fault ${chosen}; there are ${names.join(", ")}`);
  return (name) => name === chosen;
}

/** Stands for a trip to a database between a check and a write. It is long, so that a busy machine still races. */
export const roundTrip = () => Bun.sleep(250);

class Refusal {
  constructor(
    readonly status: number,
    readonly code?: string,
    readonly details: Json = {},
  ) {}
}

export function refuse(status: number, code?: string, details?: Json): never {
  throw new Refusal(status, code, details);
}

export const invalid = (): never => refuse(400);
export const missing = (): never => refuse(404);
export const created = (body: Json) => Response.json(body, { status: 201 });
export const noContent = () => new Response(null, { status: 204 });

export const text = (value: Json, min = 1, max = Infinity): string =>
  typeof value === "string" && [...value].length >= min && [...value].length <= max ? value : invalid();
export const trimmed = (value: Json, max: number) => text(text(value).trim(), 1, max);
export const matching = (value: Json, pattern: RegExp) => (pattern.test(text(value)) ? text(value) : invalid());
export const email = (value: Json) => matching(value, /^[^@\s]+@[^@\s]+\.[^@\s]+$/).toLowerCase();
export const integer = (value: Json, min: number, max = Number.MAX_SAFE_INTEGER): number =>
  Number.isInteger(value) && value >= min && value <= max ? value : invalid();
export const flag = (value: Json): boolean => (typeof value === "boolean" ? value : invalid());
export const oneOf = <const T>(value: Json, choices: readonly T[]): T => (choices.includes(value) ? value : invalid());
export const list = (value: Json, min = 0, max = Infinity): Json[] =>
  Array.isArray(value) && value.length >= min && value.length <= max ? value : invalid();
export const distinct = <T>(values: T[]) => (new Set(values).size === values.length ? values : invalid());
export const optional = <T, D>(value: Json, read: (value: Json) => T, fallback: D) =>
  value === undefined ? fallback : read(value);
export const queryInteger = (value: string | undefined, fallback: number, min: number, max?: number) =>
  value === undefined ? fallback : integer(Number(matching(value, /^-?\d+$/)), min, max);

/** A day that is on the calendar, as YYYY-MM-DD. */
export const day = (value: Json): string =>
  new Date(matching(value, /^\d{4}-\d\d-\d\d$/)).toJSON()?.startsWith(value) ? value : invalid();

/** An RFC 3339 time with an offset, as the same instant in UTC. */
export const instant = (value: Json): string =>
  new Date(matching(value, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/)).toJSON() ?? invalid();

export const daysBetween = (from: string, to: string) => (Date.parse(to) - Date.parse(from)) / 86_400_000;
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
export const compare = <T>(a: T, b: T) => Number(a > b) - Number(a < b);

/** Rows with ids, oldest first. */
export class Table<Fields> extends Map<string, Fields & { id: string }> {
  add(fields: Fields) {
    const row = { id: crypto.randomUUID(), ...fields };
    this.set(row.id, row);
    return row;
  }
  need = (id: string) => this.get(id) ?? missing();
  where = (wanted: (row: Fields & { id: string }) => unknown = () => true) => [...this.values()].filter(wanted);
}

export interface Call {
  params: Record<string, string>;
  query: Record<string, string | undefined>;
  headers: Headers;
  /** The bearer token, or nothing. */
  token: string;
  body: Json;
  raw: string;
}

/** Each key is like `GET /notes/:id`. What a handler returns is sent as JSON, unless it is a `Response`. */
export type Routes = Record<string, (call: Call) => Json>;

/** How a PRD words its errors. */
export interface Errors {
  invalid: [status: number, code: string];
  missing: string;
  shape: (code: string, details: Json) => Json;
}

async function callOf(request: Bun.BunRequest): Promise<Call> {
  const { headers, params } = request;
  const raw = await request.text();
  const query = Object.fromEntries(new URL(request.url).searchParams);
  const token = headers.get("authorization")?.replace(/^Bearer /, "") ?? "";
  try {
    const body = headers.get("content-type")?.includes("json") ? (JSON.parse(raw) ?? invalid()) : {};
    return { params, query, headers, token, body, raw };
  } catch {
    return invalid();
  }
}

function listen(routes: Json) {
  const { port } = Bun.serve({ hostname: "127.0.0.1", port: process.env.PORT ?? 3000, routes, development: false });
  // check.ts reads this line.
  console.log(JSON.stringify({ url: `http://127.0.0.1:${port}`, faults: faultNames }));
}

export function serve(errors: Errors, routes: Routes) {
  const paths: Record<string, Json> = {};
  for (const [route, handle] of Object.entries(routes)) {
    const [method, path] = route.split(" ");
    (paths[path] ??= {})[method] = async (request: Bun.BunRequest) => {
      try {
        const result = await handle(await callOf(request));
        return result instanceof Response ? result : Response.json(result);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const usual = error.status === 404 ? ([404, errors.missing] as const) : errors.invalid;
        const [status, code] = error.code ? [error.status, error.code] : usual;
        return Response.json(errors.shape(code, error.details), { status });
      }
    };
  }
  listen(paths);
}

const find = (selector: string, within: ParentNode = document): Json => within.querySelector(selector);

/** Serves one page. `script` is sent to the browser as source, so it can use nothing outside itself but its arguments. */
export function servePage(markup: string, script: (fault: string, select: typeof find) => void) {
  const start = `(${script})(${JSON.stringify(process.env.FAULT ?? "")}, ${find})`;
  const page = `<!doctype html><html lang="en"><meta charset="utf-8">${markup}<script>${start}</script></html>`;
  listen({ "/": new Response(page, { headers: { "content-type": "text/html" } }) });
}
