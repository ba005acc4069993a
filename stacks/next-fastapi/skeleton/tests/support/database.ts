// Reads what the app has stored, as the database's owner, for the upgrade test.
import { SQL } from "bun";
import type { Row, StoredEntity } from "./upgrade/types";

export async function readRows({ table, fields }: StoredEntity): Promise<Row[]> {
  await using sql = new SQL(process.env.LOCAL_DATABASE_URL ?? "");
  const stored: { row: Row }[] = await sql`select to_jsonb(t.*) as row from app.${sql(table)} t`;
  return stored.map(({ row }) =>
    Object.fromEntries(Object.entries(fields).map(([name, { column }]) => [name, row[column]])),
  );
}
