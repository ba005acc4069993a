import type { Static, TObject } from "@sinclair/typebox";
import { conform } from "../../contract/lib/conform";
import { StartupError } from "./startup-error";

/** Reports every bad setting at once, and never its value, which may be a secret. */
export function readEnvironment<S extends TObject>(
  schema: S,
  environment: Record<string, string | undefined>,
): Static<S> {
  // `NAME=` in a .env file means "not set".
  const given = Object.fromEntries(Object.entries(environment).filter(([, value]) => value));
  const { value, problems } = conform(schema, given, "text");
  if (problems.length === 0) return value as Static<S>;
  const lines = problems.map(({ field, message }) => `\n  ${field}: ${message}`);
  throw new StartupError(`fix these settings (see .env.example):${lines.join("")}`);
}
