// Path templates such as /loans/{id}, in which a parameter is a whole segment.
import { toText } from "./fields";

export function isParameter(segment: string): boolean {
  return segment.startsWith("{");
}

export function matchesPath(template: string, path: string): boolean {
  const [segments, given] = [template.split("/"), path.split("/")];
  return (
    segments.length === given.length &&
    segments.every((segment, at) => (isParameter(segment) ? given[at] : segment === given[at]))
  );
}

/** Throws a `URIError` on bad percent-encoding. */
export function pathParameters(template: string, path: string): Record<string, string> {
  const values = path.split("/");
  return Object.fromEntries(
    template
      .split("/")
      .flatMap((segment, position) =>
        isParameter(segment) ? [[segment.slice(1, -1), decodeURIComponent(values[position])]] : [],
      ),
  );
}

export function fillPath(template: string, params: object = {}): string {
  const values: Record<string, unknown> = { ...params };
  return template.replaceAll(/\{(\w+)\}/g, (_, name: string) =>
    encodeURIComponent(toText(values[name]).toWellFormed()),
  );
}
