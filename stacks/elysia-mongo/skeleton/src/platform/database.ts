import { type Collection, type Db, type IndexDescription, MongoClient } from "mongodb";
import { StartupError } from "./startup-error";

export type Indexes = Record<string, IndexDescription[]>;

/** Waits for a database that is still starting. */
export async function connect(url: string): Promise<MongoClient> {
  try {
    return await MongoClient.connect(url, {
      serverSelectionTimeoutMS: 15_000,
      minHeartbeatFrequencyMS: 50,
      // An absent optional field stays absent, instead of being stored as null.
      ignoreUndefined: true,
      // Keeps inserts from adding `_id` to the caller's object, and `_id` in order of insertion.
      forceServerObjectId: true,
      promoteBuffers: true,
    });
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    throw new StartupError(`no MongoDB at MONGODB_URL (${reason}); try \`docker compose up -d\``);
  }
}

/** Creating an index that exists, or that another instance is creating, changes nothing. */
export async function createIndexes(database: Db, indexes: Indexes): Promise<void> {
  await Promise.all(
    Object.entries(indexes).map(([collection, descriptions]) =>
      database.collection(collection).createIndexes(descriptions.map(named)),
    ),
  );
}

/** Drops those of the indexes that exist. Any that a person made have other names, and stay. */
export async function dropIndexes(collection: Collection, indexes: IndexDescription[]) {
  const existing = await collection.indexInformation();
  for (const { name } of indexes.map(named)) {
    if (name in existing) await collection.dropIndex(name);
  }
}

/** MongoDB's own names cover only the keys, so two partial indexes on one key would clash. */
function named(index: IndexDescription) {
  const digest = Bun.hash.crc32(JSON.stringify(index)).toString(16);
  return { name: `${Object.keys(index.key).join("_")}_${digest}`, ...index };
}
