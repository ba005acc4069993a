// Follows a collection of the old version through the migrations that have come since.
import { entities, migrations } from "./storage";
import type { Change, Saved, SavedEntity, StoredEntity } from "./types";

export interface Fate extends Omit<Change, "from" | "to"> {
  old: SavedEntity;
  /** Undefined if it has been dropped. */
  entity?: StoredEntity;
  isChanged: boolean;
  hasDataStep: boolean;
  /** Fields whose values must now be in another. */
  moves: { field: string; entity: StoredEntity; to: string }[];
}

export function fates(saved: Saved): Fate[] {
  const pending = migrations.slice(saved.migrations);
  const find = (name?: string) => entities.find(({ collection }) => collection === name);
  return saved.entities.map((old) => {
    const changes: Change[] = [];
    const moves: Fate["moves"] = [];
    let collection: string | undefined = old.collection;
    for (const migration of pending) {
      for (const { from, to } of migration.moves) {
        const entity = find(to[0]);
        if (from[0] === collection && entity?.fields[to[1]])
          moves.push({ field: from[1], entity, to: to[1] });
      }
      const change = migration.changes.find(({ from }) => from === collection);
      if (change) changes.push(change);
      const isDropped = migration.droppedCollections.some((name) => name === collection);
      collection = isDropped ? undefined : (change?.to ?? collection);
    }
    return {
      old,
      entity: find(collection),
      isChanged: changes.length > 0 || moves.length > 0,
      hasDataStep: pending.some(({ hasDataStep }) => hasDataStep),
      moves,
      dropped: changes.flatMap(({ dropped }) => dropped),
      retyped: changes.flatMap(({ retyped }) => retyped),
      rewritten: changes.flatMap(({ rewritten }) => rewritten),
      newUnique: changes.flatMap(({ newUnique }) => newUnique),
      deletesRows: changes.some(({ deletesRows }) => deletesRows),
    };
  });
}
