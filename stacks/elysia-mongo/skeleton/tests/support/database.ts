// Reads what the app has stored, for the upgrade test.
import { MongoClient } from "mongodb";
import type { Row, StoredEntity } from "./upgrade/types";

export async function readRows({ table, fields }: StoredEntity): Promise<Row[]> {
  const client = await MongoClient.connect(process.env.MONGODB_URL ?? "", { promoteBuffers: true });
  const documents = client.db().collection<Row>(table).find({}, { projection: { _id: 0 } });
  const rows: Row[] = await documents.toArray().finally(() => client.close());
  // The contract's schemas would take such text for a time, but no query or sort does.
  for (const [name, { isTime }] of Object.entries(fields)) {
    for (const row of rows) {
      if (isTime && typeof row[name] === "string") row[name] = { textInsteadOfDate: row[name] };
    }
  }
  return rows;
}
