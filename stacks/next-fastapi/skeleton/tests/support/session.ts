// How the pages reach the API, and how a browser is signed in without its form.
import type { Page } from "playwright";
import { sessionOf } from "./accounts";
import { storeSession } from "./stored-session";

export const API_PREFIX = "/api";

export function signIn(page: Page, credential: string, origin: string): Promise<void> {
  return storeSession(page, origin, sessionOf(credential));
}
