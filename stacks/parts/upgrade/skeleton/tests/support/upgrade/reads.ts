// Asks the new version what the old one was asked. Any answer must fit the new contract. It must
// also hold the old data, unless the change has touched the request or the test that led to it.
import { isRecord } from "../../../contract/lib/conform";
import type { Operation } from "../../../contract/lib/operation";
import { findViolation } from "../contract";
import type { Endpoint } from "../endpoints";
import { finding, type Prober } from "../probes/prober";
import { isExcused, loadSnapshots, type Snapshot } from "../probes/restart";
import { clip } from "../trace";
import type { Answer } from "../transport";
import type { Comparison } from "./rows";
import type { Saved } from "./types";

const DECLARATION = /^(?=(?:acceptance|showcase)\()/m;
const IMPORTS = /^import\s[^;]*;/gm;

export async function* checkReads(
  endpoint: Endpoint,
  prober: Prober,
  saved: Saved,
  comparison: Comparison,
): AsyncGenerator<string> {
  const [before, now] = [saved.operations[endpoint.id], endpoint.operation];
  if (!before || before.method !== now.method || before.path !== now.path) return;
  for (const snapshot of await loadSnapshots(endpoint)) {
    const call = { ...snapshot.call, endpoint };
    const answer = await prober.send(call, "After the upgrade");
    if (!answer || isExcused(snapshot, answer)) continue;
    const isHeld = asksTheSame(before, now, answer) && (await isUnedited(snapshot, saved));
    const problem =
      findViolation(now, answer) ?? (isHeld && difference(snapshot, answer, now, comparison));
    if (!problem) continue;
    const found = finding(`On data that the last version wrote, ${problem}.`, call, answer);
    return yield `${found}\nThe last version, with the same credential: ${snapshot.response}`;
  }
}

/** A request that has only gained optional parts is still answered. */
function asksTheSame(before: Operation, now: Operation, { status }: Answer): boolean {
  const request = ({ guard, params, query, headers }: Operation) =>
    JSON.stringify([guard, params, query, headers]);
  const oldQuery = Object.entries(before.query?.properties ?? {});
  const keepsQuery = oldQuery.every(
    ([name, schema]) => JSON.stringify(schema) === JSON.stringify(now.query?.properties[name]),
  );
  const gainsNoDefault = Object.entries(now.query?.properties ?? {}).every(
    ([name, schema]) => oldQuery.some(([old]) => old === name) || schema.default === undefined,
  );
  return request(before) === request(now) || (status < 400 && keepsQuery && gainsNoDefault);
}

/** A test that passes on both versions, word for word, shows that its rules have stayed. */
async function isUnedited({ test }: Snapshot, saved: Saved): Promise<boolean> {
  const file = Bun.file(test.file);
  if (!(await file.exists())) return false;
  const [helpers, ...tests] = (saved.tests[test.file] ?? "").split(DECLARATION);
  const title = JSON.stringify(test.name.replace(/^\[.*?\] /, ""));
  const own = tests.filter((text) => text.includes(title));
  const source = await file.text();
  const parts = [helpers.replaceAll(IMPORTS, ""), ...(own.length > 0 ? own : tests)];
  return parts.every((part) => source.includes(part.trim()));
}

function difference(snapshot: Snapshot, answer: Answer, now: Operation, rows: Comparison) {
  if (answer.status !== snapshot.status) {
    return rows.deleted.size === 0 && `the status is no longer ${snapshot.status}`;
  }
  const contract = JSON.stringify(now.response);
  const isStillSent = (key: string) => contract.includes(`${JSON.stringify(key)}:`);
  const kept = withinKeys(snapshot.body, isStillSent);
  const lost = snapshot.marks.find(
    (mark) =>
      !answer.text.includes(mark) &&
      !rows.released.has(mark) &&
      kept.some((text) => text.includes(mark)),
  );
  return lost && `${clip(lost, 80)} is gone`;
}

/** The strings of a body that lie under wanted keys only. */
function withinKeys(value: unknown, isWanted: (key: string) => boolean): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => withinKeys(item, isWanted));
  if (!isRecord(value)) return typeof value === "string" ? [value] : [];
  const entries = Object.entries(value).filter(([key]) => isWanted(key));
  return entries.flatMap(([, item]) => withinKeys(item, isWanted));
}
