// The checks of an upgrade. Rows are read as this file loads, before any request can change them.
import { test } from "bun:test";
import { readRows } from "../database";
import { probe } from "../probes";
import { Findings, Trace } from "../trace";
import { fates } from "./fate";
import { checkReads } from "./reads";
import { Comparison, type Finding } from "./rows";
import { isUnset } from "./shape";
import { entities } from "./storage";
import type { Row, Saved, StoredEntity } from "./types";

const PROBLEMS_SHOWN = 8;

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
    if (old.length === 0) {
      if (fate.isChanged) notProven(name);
      continue;
    }
    declare(`${name} keeps its data`, () => comparison.losses(fate));
    const moved = fate.moves.map(({ field }) => field);
    for (const field of new Set([...fate.retyped, ...fate.rewritten, ...moved])) {
      if (old.every((row) => isUnset(row[field]))) notProven(`${name}.${field}`);
    }
  }
}

export const stillAnswers = probe("still answers after an upgrade", (endpoint, prober) =>
  checkReads(endpoint, prober, saved, comparison),
);

/** A skipped test, whose name the report repeats. */
function notProven(subject: string): void {
  test.skip(`[platform] the old tests stored no ${subject}, so its migration is not proven`, () => {});
}

function declare(claim: string, check: () => Iterable<Finding>): void {
  const trace = new Trace(`[platform] after an upgrade, ${claim}`);
  const run = async () => {
    const kinds = [...Map.groupBy(check(), ([problem]) => problem)].slice(0, PROBLEMS_SHOWN);
    const lines = kinds.map(([problem, all]) => `${problem} (${all.length}), such as ${all[0][1]}`);
    if (lines.length > 0) throw new Findings(lines.join("\n"));
  };
  test.serial(trace.test, () => trace.record(run));
}
