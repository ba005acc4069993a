// Mutual exclusion across every instance of the app. A standalone MongoDB has no transactions, so
// a rule that spans documents is kept by checking and writing under one of these locks.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Db } from "mongodb";
import { httpError } from "./errors";
import { log } from "./log";
import { isDuplicateKey } from "./queries";

export type WithLock = <T>(key: string, work: () => Promise<T>) => Promise<T>;

interface Lock {
  _id: string;
  owner: string;
  expiresAt: Date;
}

/** How long a lock outlives an instance that died holding it. */
const LEASE_MS = 10_000;
const PATIENCE_MS = 15_000;

export function createLocks(database: Db, patienceMs = PATIENCE_MS): WithLock {
  const locks = database.collection<Lock>("platform.locks");
  const held = new AsyncLocalStorage<string[]>();
  const lease = () => new Date(Date.now() + LEASE_MS);

  async function acquire(key: string, owner: string) {
    const deadline = Date.now() + patienceMs;
    for (let attempt = 1; Date.now() < deadline; attempt++) {
      try {
        // Takes a free or expired lock; a live one makes the upsert collide on `_id`.
        await locks.updateOne(
          { _id: key, expiresAt: { $lt: new Date() } },
          { $set: { owner, expiresAt: lease() } },
          { upsert: true },
        );
        return;
      } catch (error) {
        if (!isDuplicateKey(error)) throw error;
        await Bun.sleep(Math.random() * Math.min(attempt * 10, 100));
      }
    }
    throw httpError(503, "The resource is busy; try again");
  }

  return async (key, work) => {
    const outer = held.getStore() ?? [];
    // A slice may call another's export that takes the same lock.
    if (outer.includes(key)) return work();

    const mine = { _id: key, owner: crypto.randomUUID() };
    const report = (error: unknown) => log.error(`lock ${key}`, error);
    await acquire(key, mine.owner);
    const renewal = setInterval(() => {
      locks.updateOne(mine, { $set: { expiresAt: lease() } }).catch(report);
    }, LEASE_MS / 4);
    try {
      return await held.run([...outer, key], work);
    } finally {
      clearInterval(renewal);
      await locks.deleteOne(mine).catch(report);
    }
  };
}
