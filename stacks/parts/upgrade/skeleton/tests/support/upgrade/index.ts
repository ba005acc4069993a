// The checks of an upgrade. Rows are read as this file loads, before any request can change them.
import { test } from "bun:test";
import { readRows } from "../database";
import { probe } from "../probes";
import { Findings, Trace } from "../trace";
import { fates } from "./fate";
import { checkReads } from "./reads";
import { Comparison } from "./rows";
import { entities } from "./storage";
import type { Row, Saved, StoredEntity } from "./types";

const FINDINGS_SHOWN = 3;

const file = process.env.ROWS_FILE;
if (!file) throw new Error("set ROWS_FILE, as for the old version's save.ts");
const saved: Saved = await Bun.file(file).json();
const rows = new Map<StoredEntity, Row[]>();
for (const entity of entities) rows.set(entity, await readRows(entity));
const all = fates(saved);
const comparison = new Comparison(all, rows);

export function keepsItsRows(): void {
  declare("every stored row fits its new shape", function* () {
    for (const entity of entities) yield* comparison.misfits(entity);
  });
  for (const fate of all.filter(({ entity, moves }) => entity || moves.length > 0)) {
    const { name, rows: old } = fate.old;
    if (old.length > 0) declare(`${name} keeps its data`, () => comparison.losses(fate));
    else if (fate.isChanged)
      test.skip(`[platform] the old tests stored no ${name}, so its migration is not proven`, () => {});
  }
}

export const stillAnswers = probe("still answers after an upgrade", (endpoint, prober) =>
  checkReads(endpoint, prober, saved, comparison),
);

function declare(claim: string, check: () => Iterable<string>): void {
  const trace = new Trace(`[platform] after an upgrade, ${claim}`);
  const run = async () => {
    const findings = [...check()];
    const more = findings.length - FINDINGS_SHOWN;
    const shown = [...findings.slice(0, FINDINGS_SHOWN), ...(more > 0 ? [`And ${more} more.`] : [])];
    if (shown.length > 0) throw new Findings(shown.join("\n"));
  };
  test.serial(trace.test, () => trace.record(run));
}
