// Brings the database up to date at start. A standalone MongoDB has no transactions, so every step
// can be repeated, and a journal says how far each migration has come.
import type { Collection, Db, Document, IndexDescription, WithId } from "mongodb";
import { dropIndexes } from "./database";
import { createLocks } from "./locks";
import { log } from "./log";
import { StartupError } from "./startup-error";

interface CollectionChange {
  renamedFrom?: string;
  dropIndexes?: IndexDescription[];
  /** Values for the documents that lack these fields. */
  fill?: Document;
  /** Fields that the data step must give to every document. */
  require?: string[];
  dropFields?: string[];
}

/** Sets the fields that `change` returns on each document: once, even if the step runs again. */
export type Rewrite = <T extends Document>(
  collection: Collection<T>,
  change: (document: WithId<T>) => NoInfer<Partial<T> | Promise<Partial<T>>>,
) => Promise<void>;

export interface Migration {
  name: string;
  collections: Record<string, CollectionChange>;
  dataStep?: (database: Db, rewrite: Rewrite) => Promise<void>;
  dropCollections?: string[];
}

interface Entry {
  _id: string;
  /** Once the data is in its new shape, only what is gone remains to be dropped. */
  state: "reshaped" | "done";
  at: Date;
}

/** Marks a document that the running data step has rewritten. */
const REWRITTEN = "_rewritten";

export async function migrate(database: Db, migrations: Migration[]): Promise<void> {
  const journal = database.collection<Entry>("platform.migrations");
  const note = (_id: string, state: Entry["state"]) =>
    journal.updateOne({ _id }, { $set: { state, at: new Date() } }, { upsert: true });

  const entries = await journal.find().toArray();
  const unknown = entries.find(({ _id }) => !migrations.some(({ name }) => name === _id));
  if (unknown) throw new StartupError(`a newer version has migrated this database (${unknown._id})`);
  if (entries.filter(({ state }) => state === "done").length === migrations.length) return;

  await createLocks(database, Number.POSITIVE_INFINITY)("platform.migrations", async () => {
    for (const migration of migrations) {
      const entry = await journal.findOne({ _id: migration.name });
      if (entry?.state === "done") continue;
      log.info("migrating", { migration: migration.name });
      if (!entry) await reshape(database, migration);
      await note(migration.name, "reshaped");
      await dropWhatIsGone(database, migration);
      await note(migration.name, "done");
    }
  });
}

async function reshape(database: Db, { name, collections, dataStep }: Migration) {
  const existing = await database.listCollections({}, { nameOnly: true }).toArray();
  const exists = (collection?: string) => existing.some((one) => one.name === collection);
  for (const [key, change] of Object.entries(collections)) {
    const { renamedFrom, fill = {} } = change;
    if (renamedFrom && exists(renamedFrom)) await database.renameCollection(renamedFrom, key);
    else if (!exists(key)) continue;
    const collection = database.collection(key);
    await dropIndexes(collection, change.dropIndexes ?? []);
    for (const [field, value] of Object.entries(fill)) {
      await collection.updateMany({ [field]: { $exists: false } }, { $set: { [field]: value } });
    }
  }

  await dataStep?.(database, rewriter());

  for (const [key, { require = [] }] of Object.entries(collections)) {
    for (const field of require) {
      const count = await database.collection(key).countDocuments({ [field]: { $exists: false } });
      if (count > 0) throw new StartupError(`migration ${name} left ${count} ${key} with no ${field}`);
    }
  }
}

/** Calls are counted, so that a step may rewrite one collection twice. */
function rewriter(): Rewrite {
  const passes = new Map<string, number>();
  return async (typed, change) => {
    const collection = typed as unknown as Collection;
    const pass = (passes.get(typed.collectionName) ?? 0) + 1;
    passes.set(typed.collectionName, pass);
    const due = { [REWRITTEN]: { $not: { $gte: pass } } };
    for await (const document of collection.find(due).sort({ _id: 1 })) {
      const fields = await change(document as Parameters<typeof change>[0]);
      const $set = { ...fields, [REWRITTEN]: pass };
      await collection.updateOne({ _id: document._id, ...due }, { $set });
    }
  };
}

async function dropWhatIsGone(database: Db, migration: Migration) {
  for (const [key, { dropFields = [] }] of Object.entries(migration.collections)) {
    for (const field of migration.dataStep ? [...dropFields, REWRITTEN] : dropFields) {
      const holders = { [field]: { $exists: true } };
      await database.collection(key).updateMany(holders, { $unset: { [field]: "" } });
    }
  }
  for (const key of migration.dropCollections ?? []) await database.dropCollection(key);
}
