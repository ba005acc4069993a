// The credential that one of the API's own operations issued, kept in this browser.
import { returnPath } from "./return-path";
import { setUser, type User } from "./user";

const storageKey = "session";

function stored(): { credential: string; user: User } | null {
  return JSON.parse(localStorage.getItem(storageKey) ?? "null");
}

export function announceSession() {
  setUser(stored()?.user ?? null);
}

export async function credential(): Promise<string | undefined> {
  return stored()?.credential;
}

/** Keeps the credential, and goes on to the page that was wanted. `profile` is for the account menu. */
export function signIn(credential: string, profile: { name?: string; email?: string } = {}) {
  // The id tells one session from the next. The API knows who the user is.
  const user = { id: String(Date.now()), name: profile.name ?? "", email: profile.email ?? "" };
  localStorage.setItem(storageKey, JSON.stringify({ credential, user }));
  location.replace(returnPath());
}

export async function signOut() {
  localStorage.removeItem(storageKey);
  announceSession();
}
