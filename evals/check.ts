// Judges the judges: each must pass its reference app, and fail it once any of its faults is on.
// Usage: bun check.ts [case...]
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

const root = import.meta.dir;

async function firstLine(stream: ReadableStream<Uint8Array>): Promise<string | undefined> {
  let seen = "";
  for await (const chunk of stream) {
    seen += Buffer.from(chunk).toString();
    if (seen.includes("\n")) return seen.split("\n")[0];
  }
  return undefined;
}

/** Runs a judge against a fresh reference, as far as the first failure. */
async function trial(name: string, fault = "") {
  const cwd = join(root, name);
  await using app = Bun.spawn([process.execPath, "reference.ts"], {
    cwd,
    env: { ...process.env, PORT: "0", FAULT: fault },
  });
  const greeting = await firstLine(app.stdout);
  if (!greeting) throw new Error(`${name}/reference.ts did not start`);
  const { url, faults }: { url: string; faults: string[] } = JSON.parse(greeting);

  const judge = Bun.spawn([process.execPath, "test", "--bail", "./judge.test.ts"], {
    cwd,
    env: { ...process.env, API_URLS: url, WEB_URL: url, NO_COLOR: "1" },
    stdout: "ignore",
    stderr: "pipe",
  });
  const output = await new Response(judge.stderr).text();
  const passed = (await judge.exited) === 0 ? Number(/^ *(\d+) pass$/m.exec(output)?.[1] ?? 0) : 0;
  const failed = /^\(fail\) (.+?)(?: \[[\d.]+m?s\])?$/m.exec(output)?.[1];
  // A dead app or a stalled machine would fail any judge, and so proves nothing.
  const fair = app.exitCode === null && !output.includes("this test timed out");
  return { faults, output, passed, failed: fair ? failed : undefined };
}

function report(good: boolean, line: string) {
  console.log(`${good ? "ok  " : "FAIL"} ${line}`);
  if (!good) process.exitCode = 1;
}

async function check(name: string) {
  const { faults, output, passed } = await trial(name);
  if (passed === 0) return report(false, `${name}: the judge does not pass its reference\n${output}`);
  report(true, `${name}: ${passed} tests pass`);
  if (faults.length === 0)
    report(false, `${name}: the reference has no faults, so nothing shows that its judge can fail`);
  // Together, since a judge of pages spends most of a failure waiting.
  const trials = await Promise.all(faults.map(async (fault) => ({ fault, ...(await trial(name, fault)) })));
  for (const { fault, failed } of trials) {
    report(failed !== undefined, `${name}, ${fault}: ${failed ? `caught by "${failed}"` : "not caught"}`);
  }
}

const cases = readdirSync(root).filter((name) => existsSync(join(root, name, "prd.md")));
const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : cases.toSorted()) {
  if (cases.includes(name)) await check(name);
  else report(false, `${name}: no such case; there are ${cases.join(", ")}`);
}
