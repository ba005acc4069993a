import type { TSchema } from "@sinclair/typebox";
import type { Operation } from "../../../contract/lib/operation";

export type Row = Record<string, unknown>;

export interface StoredEntity {
  name: string;
  collection: string;
  table: string;
  /** A row is deleted this many seconds after the time in one of these fields. */
  lifetimes: Record<string, number>;
  fields: Record<string, { column: string; schema: TSchema; isOptional?: true; isTime?: true }>;
}

/** What a migration does, or may do, to a collection that it keeps. */
export interface Change {
  from: string;
  to: string;
  dropped: string[];
  retyped: string[];
  rewritten: string[];
  newUnique: string[][];
  deletesRows: boolean;
}

type Place = [collection: string, field: string];

export interface Migration {
  hasDataStep: boolean;
  moves: { from: Place; to: Place }[];
  droppedCollections: string[];
  changes: Change[];
}

export interface SavedEntity extends Pick<StoredEntity, "name" | "collection" | "lifetimes"> {
  rows: Row[];
  /** By a row's id, the fields that did not fit even the old shape. */
  misfits: Record<string, string[]>;
}

/** What the old version knew and had stored when it stopped. */
export interface Saved {
  migrations: number;
  entities: SavedEntity[];
  operations: Record<string, Operation>;
  /** The text of each acceptance test file, by its absolute path. */
  tests: Record<string, string>;
}
