// The addresses and storage that tests reached, on which the audits run.
import { basename } from "node:path";
import { pages } from "../pages";
import type { Trace } from "../trace";
import type { PageId } from "./routes";
import type { Storage, Tab } from "./tab";

export interface Scene {
  url: string;
  storage: Storage;
  /** The test that reached it. */
  trace: Trace;
}

export const shown = new Map<PageId, Scene>();
export const visited = new Map<PageId, Scene>();
const failures: { file: string; trace: Trace }[] = [];

export async function capture({ page }: Tab, trace: Trace): Promise<Scene> {
  return { url: page.url(), storage: await page.context().storageState(), trace };
}

export function noteFailure(file: string, trace: Trace): void {
  failures.push({ file, trace });
}

/** What the failed tests of a page's slice touched, which may be why none of them showed it. */
export function obstacles(id: PageId): string[] {
  return failures
    .filter(({ file }) => basename(file).startsWith(`${pages[id].slice}.`))
    .flatMap(({ trace }) => trace.operations);
}
