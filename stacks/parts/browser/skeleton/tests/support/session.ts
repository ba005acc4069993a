// How the pages reach the API, and how a browser is signed in. This app has neither.
import type { Page } from "playwright";

export const API_PREFIX = "/api";

export function signIn(_page: Page, _credential: string, _origin: string): Promise<void> {
  throw new Error("this app has no accounts");
}
