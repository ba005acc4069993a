import type { Page } from "playwright";

/** Leaves a session where web/src/session/source.ts looks for one. */
export async function storeSession(page: Page, origin: string, session: object): Promise<void> {
  // Storage can be written only from a document of its origin, and this is the lightest.
  await page.goto(`${origin}/icon.svg`);
  await page.evaluate(
    `localStorage.setItem("session", ${JSON.stringify(JSON.stringify(session))})`,
  );
}
