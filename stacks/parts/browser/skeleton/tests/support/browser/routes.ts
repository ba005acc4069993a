// Turns pages into addresses, and addresses back into pages and operations.
import { operations, pages } from "../pages";
import { API_PREFIX } from "../session";

export type PageId = keyof typeof pages;
export type Values = Record<string, string | number | undefined>;

export const pageIds = Object.keys(pages) as PageId[];

const PLACEHOLDER = /\{(\w+)\}/g;

export function pathOf(id: PageId, values: Values = {}): string {
  return pages[id].path.replaceAll(PLACEHOLDER, (_, name) =>
    encodeURIComponent(values[name] ?? ""),
  );
}

/** Matches all of `template`. A placeholder with no value matches `wildcard`, and is captured. */
export function patternOf(template: string, wildcard: string, values: Values = {}): RegExp {
  const source = template.split(PLACEHOLDER).map((part, index) => {
    const text = index % 2 === 0 ? part : values[part];
    return text === undefined ? `(${wildcard})` : escape(String(text));
  });
  return new RegExp(`^${source.join("")}$`);
}

/** Quotes are escaped too, since Playwright puts the pattern inside a selector. */
function escape(text: string): string {
  const code = (character: string) => `\\x${character.charCodeAt(0).toString(16)}`;
  return text.replaceAll(/[\\^$.*+?()[\]{}|/"'`>]/g, code).replaceAll(/\s+/g, " ");
}

/** The most literal match, so that /loans/new is not taken for /loans/{id}. */
function find<Route extends { path: string }>(routes: Route[], pathname: string) {
  return routes
    .toSorted((a, b) => a.path.split("{").length - b.path.split("{").length)
    .find(({ path }) => patternOf(path, "[^/]+").test(pathname));
}

/** A site of plain files links to /index.html and /loans.html. */
function plainPath(url: URL): string {
  return url.pathname.replace(/(\/)index\.html$|\.html$/, "$1");
}

export function pageAt(url: URL): PageId | undefined {
  const routes = pageIds.map((id) => ({ id, path: pages[id].path }));
  return find(routes, plainPath(url))?.id;
}

export function parametersAt(id: PageId, url: URL): Record<string, string> {
  const [, ...values] = patternOf(pages[id].path, "[^/]+").exec(plainPath(url)) ?? [];
  const names = [...pages[id].path.matchAll(PLACEHOLDER)].map(([, name]) => name);
  return Object.fromEntries(
    values.map((value, index) => [names[index], decodeURIComponent(value)]),
  );
}

export function operationAt(method: string, url: URL): string | undefined {
  if (!url.pathname.startsWith(`${API_PREFIX}/`)) return undefined;
  const candidates = operations.filter((operation) => operation.method === method);
  return find(candidates, url.pathname.slice(API_PREFIX.length))?.id;
}
