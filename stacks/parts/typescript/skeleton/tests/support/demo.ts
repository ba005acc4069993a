// The account that showcases fill with data.
import { uniqueEmail } from "./unique";

export interface Demo {
  email: string;
  password: string;
  name: string;
}

/** Whether the showcases are being run to seed a preview, with no test runner and no browser. */
export const isPreview = process.env.SEED_PREVIEW === "true";

/** A new account for each test, and always the same one in a preview. */
export function demoAccount(): Demo {
  const email = isPreview ? "demo@example.com" : uniqueEmail();
  return { email, password: "Demo-password-1", name: "Alex Morgan" };
}
