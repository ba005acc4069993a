// Run in the old version, once it has stopped: notes in ROWS_FILE what the next must take over.
import { operations } from "../../../contract/operations";
import { readRows } from "../database";
import { misfits } from "./shape";
import { entities, migrations } from "./storage";
import type { Saved } from "./types";

const file = process.env.ROWS_FILE;
if (!file) throw new Error("set ROWS_FILE to where the rows should be saved");

const saved: Saved = { migrations: migrations.length, entities: [], operations, tests: {} };
for (const entity of entities) {
  const { name, collection, lifetimes } = entity;
  const rows = await readRows(entity);
  const odd = rows.map((row) => [row.id, misfits(entity, row).map(([field]) => field)]);
  saved.entities.push({ name, collection, lifetimes, rows, misfits: Object.fromEntries(odd) });
}
for (const path of new Bun.Glob("tests/acceptance/*.test.ts").scanSync({ absolute: true })) {
  saved.tests[path] = await Bun.file(path).text();
}
await Bun.write(file, JSON.stringify(saved));
