// Finds elements as the UI contract and the screen name them, and in no other way.
import type { Locator, Page } from "playwright";
import { pages } from "../pages";
import { type PageId, pageIds, patternOf, type Values } from "./routes";

type Elements<Id extends PageId> = (typeof pages)[Id]["elements"];

/** A placeholder that is left out matches any text. */
type Finder<Element> = Element extends { placeholders: readonly (infer Name extends string)[] }
  ? (values?: { [Key in Name]?: string | number }) => Locator
  : never;

export type Finders = {
  [Id in PageId]: { [Name in keyof Elements<Id>]: Finder<Elements<Id>[Name]> };
} & {
  /** The first visible element that contains this text. */
  text(text: string | RegExp): Locator;
};

interface Element {
  role: string;
  name: string;
}

export function elementsOf(id: PageId): Record<string, Element> {
  return pages[id].elements;
}

export function locate(scope: Page | Locator, { role, name }: Element, values?: Values): Locator {
  const byName = (wanted: string | RegExp) =>
    scope.getByRole(role as Parameters<Page["getByRole"]>[0], { name: wanted, exact: true });
  if (name) {
    const filled = name.replaceAll(/\{(\w+)\}/g, (whole, key) => String(values?.[key] ?? whole));
    const isFilled = [...name.matchAll(/\{(\w+)\}/g)].every(
      ([, key]) => values?.[key] !== undefined,
    );
    return byName(isFilled ? filled : patternOf(name, ".*", values));
  }
  // Pages keep empty live regions ready, and a router may announce titles in one of its own.
  const anyRegion = byName(/^$/).filter({ hasText: /\S/ });
  const page = "page" in scope ? scope.page() : scope;
  return anyRegion.and(page.locator(':not([id*="route-announcer"])')).first();
}

/** `note` is told of each element that is asked for. */
export function createFinders(scope: Page | Locator, note: (step: string) => void): Finders {
  const finder = (id: PageId, name: string, element: Element) => (values?: Values) => {
    note(`ui.${id}.${name}(${values ? JSON.stringify(values) : ""})`);
    return locate(scope, element, values);
  };
  const byPage = pageIds.map((id) => {
    const elements = Object.entries(elementsOf(id));
    return [id, Object.fromEntries(elements.map(([name, e]) => [name, finder(id, name, e)]))];
  });
  return {
    ...Object.fromEntries(byPage),
    text(text: string | RegExp) {
      note(`ui.text(${Bun.inspect(text)})`);
      return scope.getByText(text).filter({ visible: true }).first();
    },
  };
}
