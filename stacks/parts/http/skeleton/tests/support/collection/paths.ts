// Addresses the leaves of a request or a response.

export type Path = (string | number)[];

export function mapLeaves<T>(value: T, change: (leaf: unknown, path: Path) => unknown): T {
  const visit = (part: unknown, path: Path): unknown => {
    if (Array.isArray(part)) return part.map((item, index) => visit(item, [...path, index]));
    if (!part || Object.getPrototypeOf(part) !== Object.prototype) return change(part, path);
    const fields = Object.entries(part).map(([name, item]) => [name, visit(item, [...path, name])]);
    return Object.fromEntries(fields);
  };
  return visit(value, []) as T;
}

export function leavesOf(value: unknown): [unknown, Path][] {
  const found: [unknown, Path][] = [];
  mapLeaves(value, (leaf, path) => leaf === undefined || found.push([leaf, path]));
  return found;
}

export function valueAt(value: unknown, path: Path): unknown {
  return path.reduce((part: any, key) => part?.[key], value);
}

/** The names along a path, without its positions in lists. */
export function namesIn(path: Path): string[] {
  return path.filter((key) => typeof key === "string");
}
