// One browser for the whole run, started by the first test that needs it.
import { availableParallelism } from "node:os";
import type { Browser } from "playwright";

/** How long one step may wait. Only a step that is going to fail comes near it. */
export const STEP_MS = 10_000;
const TEST_MS = 120_000;

let launched: Promise<Browser> | undefined;

/** Loaded on demand: it takes a third of a second, which tests of an API need not pay. */
export function playwright(): typeof import("playwright/test") {
  return require("playwright/test");
}

export function webUrl(): string {
  if (!process.env.WEB_URL) throw new Error("WEB_URL must name the server of the pages");
  return process.env.WEB_URL;
}

export function browser(): Promise<Browser> {
  const { hostname } = new URL(webUrl());
  launched ??= playwright().chromium.launch({
    executablePath: process.env.CHROMIUM_PATH,
    args: [
      // A request to another host fails at once, wherever the tests run.
      `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ${hostname}`,
      // Drawing straight to memory is cheaper than emulating a graphics card.
      "--disable-gpu",
      "--disable-lcd-text",
      "--font-render-hinting=none",
    ],
  });
  return launched;
}

/** For the end of a run. The browser would exit anyway, but leave its temporary folders. */
export async function closeBrowser(): Promise<void> {
  await (await launched)?.close();
}

let freeTurns = Math.min(availableParallelism() + 1, 6);
const waiting: (() => void)[] = [];

/** Bounds how many tests use the browser at once, so that load does not eat their time. */
async function inTurn(work: () => Promise<void>): Promise<void> {
  if (freeTurns > 0) freeTurns -= 1;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else freeTurns += 1;
  }
}

export const BROWSER_TEST = { timeoutMs: TEST_MS, schedule: inTurn };
