// Fills a running app with the showcases' data, then goes on serving the fakes:
//   SEED_PREVIEW=true API_URLS=http://127.0.0.1:3000 bun tests/support/preview.ts
import { resolve } from "node:path";
import { guards } from "./client";
import { showcases } from "./declare";
import { demoAccount, isPreview } from "./demo";
import "./fakes";
import { recordings, succeeded } from "./recordings";
import { Trace } from "./trace";
import { strings } from "./values";

const ONE_HOUR_MS = 3_600_000;

if (!isPreview || !process.env.API_URLS) throw new Error("set SEED_PREVIEW=true and API_URLS");

for (const path of [...new Bun.Glob("tests/acceptance/*.test.ts").scanSync()].toSorted())
  await import(resolve(path));

// One at a time, since they share an account. The app is worth seeing even if one of them fails.
for (const { name, run } of showcases) {
  await run(new Trace(name)).catch((error) => say(`Some demo data is missing. ${name}: ${error}`));
}
for (const line of [...login(), ...credentials(), "ready"]) say(line);
setInterval(() => {}, ONE_HOUR_MS);

function say(line: string): void {
  process.stdout.write(`${line.replaceAll(/\s+/g, " ")}\n`);
}

function acceptedCalls() {
  return recordings.flatMap(({ exchanges }) => exchanges.filter(succeeded)).map(({ call }) => call);
}

function login(): string[] {
  const { email, password } = demoAccount();
  // The showcases of pages are not recorded, but they sign in wherever there is a guard.
  const hasLogin = process.env.WEB_URL
    ? Object.keys(guards).length > 0
    : acceptedCalls().some(({ body }) => strings(body).includes(password));
  return hasLogin ? [`Demo login: ${email} / ${password}`] : [];
}

/** For each guard, the first credential that it let through. */
function credentials(): string[] {
  return Object.entries(guards).flatMap(([name, guard]) => {
    const header = guard?.header ?? "";
    const value = acceptedCalls()
      .filter(({ endpoint }) => endpoint?.operation.guard === name)
      .map(({ headers }) => headers[header.toLowerCase()])
      .find(Boolean);
    return value ? `Demo credential (${name}): ${header}: ${value}` : [];
  });
}
