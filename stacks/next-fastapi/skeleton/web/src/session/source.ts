// Supabase Auth, or the API's stand-in for it. Its client stores the session and refreshes it.
import { GoTrueClient, type Provider, type User as Account } from "@supabase/auth-js";
import { toast } from "sonner";
import { withReturnPath } from "./return-path";
import { setUser, type User } from "./user";

export interface AuthSettings {
  projectUrl?: string;
  publishableKey?: string;
}

let connection: { client: GoTrueClient; url: string; headers: Record<string, string> } | undefined;

export function connect({ projectUrl, publishableKey }: AuthSettings) {
  if (connection) return;
  const url = new URL(projectUrl ? "/auth/v1" : "/api/auth/v1", projectUrl || location.origin).href;
  const headers: Record<string, string> = publishableKey ? { apikey: publishableKey } : {};
  const client = new GoTrueClient({ url, headers, storageKey: "session", flowType: "pkce" });
  client.onAuthStateChange((_event, session) => setUser(session && toUser(session.user)));
  connection = { client, url, headers };
}

function connected() {
  if (!connection) throw new Error("the session was used before <SessionListener> had mounted");
  return connection;
}

function toUser({ id, email = "", user_metadata: profile }: Account): User {
  const name: unknown = profile.name ?? profile.full_name;
  return { id, email, name: typeof name === "string" ? name : "" };
}

export async function credential(): Promise<string | undefined> {
  const { data } = await connected().client.getSession();
  return data.session?.access_token;
}

export async function signIn(email: string, password: string) {
  const { error } = await connected().client.signInWithPassword({ email, password });
  if (error) throw error;
}

/** Providers and confirmation emails lead back to the sign-in page, which passes the user on. */
function callbackUrl(): string {
  return new URL(withReturnPath("/sign-in"), location.origin).href;
}

export async function signUp(name: string, email: string, password: string) {
  const options = { data: { name }, emailRedirectTo: callbackUrl() };
  const { data, error } = await connected().client.signUp({ email, password, options });
  if (error) throw error;
  return { mustConfirmEmail: data.session === null };
}

/** The OAuth providers that the project has switched on. */
export async function oauthProviders(): Promise<Provider[]> {
  const { url, headers } = connected();
  const response = await fetch(`${url}/settings`, { headers });
  const { external }: { external: Record<string, boolean> } = await response.json();
  const others = ["email", "phone", "anonymous_users"];
  return Object.keys(external).filter(
    (name) => external[name] && !others.includes(name),
  ) as Provider[];
}

export async function signInWith(provider: Provider) {
  const { error } = await connected().client.signInWithOAuth({
    provider,
    options: { redirectTo: callbackUrl() },
  });
  if (error) throw error;
}

export async function signOut() {
  const { error } = await connected().client.signOut({ scope: "local" });
  if (error) toast.error(error.message);
}
