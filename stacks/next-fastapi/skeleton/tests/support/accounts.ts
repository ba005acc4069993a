// Makes users, through the stand-in for Supabase Auth.
import type { Api } from "./client";
import { noteAnswer } from "./declare";
import type { Demo } from "./demo";
import { noteAside } from "./traffic";
import { instances } from "./transport";
import { unique, uniqueEmail } from "./unique";

/** A client that is signed in, and who it is signed in as. */
export type Account = Api & {
  user: { id: string; email: string; name: string };
  credential: string;
  password: string;
};

interface Session {
  access_token: string;
  user: { id: string; email: string; user_metadata: { name: string } };
}

const sessions = new Map<string, Session>();

/** A new user, unless the address has an account already, which is then signed in. */
export async function signUp(api: Api, details: Partial<Demo> = {}): Promise<Account> {
  const { email = uniqueEmail(), password = "Correct-horse-1", name = unique("User ") } = details;
  const body = { email, password, data: { name } };
  let response = await post("signup", body);
  const isNew = response.ok;
  if (response.status === 422) response = await post("token?grant_type=password", { email, password });
  if (!response.ok) throw new Error(`could not sign up: ${response.status} ${await response.text()}`);

  noteAnswer();
  const session = (await response.json()) as Session;
  const { access_token: credential, user } = session;
  sessions.set(credential, session);
  if (isNew) noteAside("signUp", "/auth/v1/signup", body, { status: response.status, body: session });
  return {
    ...api.as(credential),
    user: { id: user.id, email: user.email, name: user.user_metadata.name },
    credential,
    password,
  };
}

/** What Supabase's client would have stored for this access token. */
export function sessionOf(credential: string): Session {
  const session = sessions.get(credential);
  if (!session) throw new Error("the credential must come from signUp");
  return session;
}

function post(path: string, body: object): Promise<Response> {
  return fetch(`${instances()[0]}/auth/v1/${path}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
}
