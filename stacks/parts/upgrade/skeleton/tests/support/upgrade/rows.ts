// Compares the rows that the old version stored with those that the new one has after migrating.
import { clip } from "../trace";
import { strings } from "../values";
import type { Fate } from "./fate";
import { asJson, isUnset, misfits } from "./shape";
import type { Row, StoredEntity } from "./types";

const show = (value: unknown) => clip(JSON.stringify(value) ?? "missing", 200);
const same = (a: unknown, b: unknown) => Bun.deepEquals(a ?? null, b ?? null);

export class Comparison {
  /** Text of the old rows that was rightly changed or deleted, which no read need show again. */
  readonly released = new Set<string>();
  /** The ids of the rows that were rightly deleted. Those that name one may go with it. */
  readonly deleted = new Set<unknown>();
  private readonly byId: Map<StoredEntity, Map<unknown, Row>>;

  /** In `fates`, parents come before their children. */
  constructor(
    private readonly fates: Fate[],
    private readonly rows: Map<StoredEntity, Row[]>,
  ) {
    const index = (all: Row[]) => new Map(asJson(all).map((row) => [row.id, row]));
    this.byId = new Map([...rows].map(([entity, all]) => [entity, index(all)]));
    for (const fate of fates) {
      for (const row of fate.old.rows) this.release(fate, row);
    }
  }

  private successor({ entity }: Fate, row: Row): Row | undefined {
    return entity && this.byId.get(entity)?.get(row.id);
  }

  private release(fate: Fate, row: Row): void {
    if (!fate.entity) return;
    const now = this.successor(fate, row);
    if (!now && !this.mayGo(fate, row)) return;
    if (!now) this.deleted.add(row.id);
    for (const [field, value] of Object.entries(row)) {
      const isReleased = !now || (field in now && !same(value, now[field]));
      if (isReleased) strings(value).forEach((text) => this.released.add(text));
    }
  }

  private mayGo(fate: Fate, row: Row): boolean {
    const lifetimes = [fate.old.lifetimes, fate.entity?.lifetimes ?? {}].flatMap(Object.entries);
    return (
      fate.deletesRows ||
      lifetimes.some(([field, s]) => Date.parse(String(row[field])) + s * 1000 <= Date.now()) ||
      Object.values(row).some((value) => this.deleted.has(value))
    );
  }

  *misfits(entity: StoredEntity): Generator<string> {
    const fate = this.fates.find((one) => one.entity === entity);
    for (const row of this.rows.get(entity) ?? []) {
      const inherited = fate?.old.misfits[String(row.id)] ?? [];
      for (const [field, problem] of misfits(entity, row)) {
        if (!inherited.includes(field))
          yield `${entity.name}.${field} ${problem}: ${show(row[field])} in ${show(row)}`;
      }
    }
  }

  *losses(fate: Fate): Generator<string> {
    const { old, entity } = fate;
    const repeats = repeated(fate);
    for (const row of entity ? old.rows : []) {
      const now = this.successor(fate, row);
      if (!now && !this.deleted.has(row.id))
        yield `A row was lost, and the data step does not say "deletes ${old.name}": ${show(row)}`;
      for (const [field, value] of now ? Object.entries(row) : []) {
        if (same(value, now?.[field]) || repeats(row, field) || this.mayChange(fate, row, field))
          continue;
        yield `${old.name}.${field} was ${show(value)} and is ${show(now?.[field])}, and the data step does not say "rewrites ${old.name}.${field}". The row was ${show(row)}`;
      }
    }
    yield* this.unmoved(fate, repeats);
  }

  private mayChange(fate: Fate, row: Row, field: string): boolean {
    const { entity } = fate;
    const value = row[field];
    if (!entity?.fields[field] || fate.dropped.includes(field)) return true;
    if (isUnset(value)) return fate.isChanged || fate.hasDataStep;
    if (fate.rewritten.includes(field) || this.deleted.has(value)) return true;
    if (this.fates.some(({ moves }) => moves.some((m) => m.entity === entity && m.to === field)))
      return true;
    // Text that still fits has no reason to change. A number may have, if its unit did.
    const isUnfit = () => misfits(entity, row).some(([name]) => name === field);
    return fate.retyped.includes(field) && (typeof value !== "string" || isUnfit());
  }

  private *unmoved(fate: Fate, repeats: ReturnType<typeof repeated>): Generator<string> {
    for (const { field, entity, to } of fate.moves) {
      const targets = [...(this.byId.get(entity)?.values() ?? [])];
      const arrived = new Set(targets.map((row) => JSON.stringify(row[to])));
      for (const row of fate.old.rows) {
        if (isUnset(row[field]) || this.deleted.has(row.id) || repeats(row, field)) continue;
        const own = entity === fate.entity ? this.successor(fate, row) : undefined;
        if (own ? same(own[to], row[field]) : arrived.has(JSON.stringify(row[field]))) continue;
        yield `${fate.old.name}.${field} was not moved to ${entity.name}.${to}: ${show(row[field])} in ${show(row)}`;
      }
    }
  }
}

/** Whether a field of a row is part of a key that a new unique index finds in other rows too. */
function repeated({ old, entity, newUnique, moves }: Fate) {
  const source = (name: string) =>
    moves.find((move) => move.entity === entity && move.to === name)?.field ?? name.split(".")[0];
  const indexes = newUnique.map((names) => {
    const fields = names.map(source);
    const key = (row: Row) => JSON.stringify(fields.map((field) => row[field]));
    return { fields, key, groups: Map.groupBy(old.rows, key) };
  });
  return (row: Row, field: string) =>
    indexes.some(
      ({ fields, key, groups }) =>
        fields.includes(field) && (groups.get(key(row)) ?? []).length > 1,
    );
}
