// How the pages reach the API, and how a browser is signed in without its form.
import type { Page } from "playwright";
import { storeSession } from "./stored-session";

export const API_PREFIX = "/api";

export function signIn(page: Page, credential: string, origin: string): Promise<void> {
  const user = { id: crypto.randomUUID(), name: "", email: "" };
  return storeSession(page, origin, { credential, user });
}
