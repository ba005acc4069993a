import { AuthConnection } from "./auth-connection";

/** Runs on the server, and hands the browser the settings that are public. */
export function SessionListener() {
  return (
    <AuthConnection
      projectUrl={process.env.SUPABASE_URL}
      publishableKey={process.env.SUPABASE_PUBLISHABLE_KEY}
    />
  );
}
