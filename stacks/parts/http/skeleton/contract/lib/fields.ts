// Fields as a query string or a form carries them.

export function toText(value: unknown): string {
  if (value instanceof Date) return value.toISOString();
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** A list repeats its name; an undefined field is left out. */
export function toPairs(fields: object = {}): [string, unknown][] {
  return Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : [value].flat().map((item): [string, unknown] => [name, item]),
  );
}

export function toSearch(fields?: object): URLSearchParams {
  return new URLSearchParams(
    toPairs(fields).map(([name, value]): [string, string] => [name, toText(value)]),
  );
}

/** A repeated name becomes a list. */
export function fromPairs(pairs: Iterable<[string, unknown]>): Record<string, unknown> {
  const groups = Map.groupBy(pairs, ([name]) => name);
  return Object.fromEntries(
    [...groups].map(([name, group]) => [
      name,
      group.length === 1 ? group[0][1] : group.map(([, value]) => value),
    ]),
  );
}
