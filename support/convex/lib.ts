// What the functions share. Nothing here needs generated code.
import {
  type DataModelFromSchemaDefinition,
  type GenericDatabaseReader,
  type GenericDatabaseWriter,
  internalMutationGeneric,
  internalQueryGeneric,
  type MutationBuilder,
  type QueryBuilder,
  type TableNamesInDataModel,
} from "convex/server";
import { ConvexError, type GenericId, getConvexSize, v, type Value } from "convex/values";
import type schema from "./schema";

type DataModel = DataModelFromSchemaDefinition<typeof schema>;
export type Reader = GenericDatabaseReader<DataModel>;
export type Writer = GenericDatabaseWriter<DataModel>;
export type Caller = { namespace: string; format: number };
export type ThreadKey = { namespace: string; threadId: string };

export const FORMAT = 2;
// Far below what one transaction may read or write, and half of the operations that it may have under way.
const PAGE_ROWS = 500;
const PAGE_BYTES = 2 * 1024 * 1024;

// Anyone who knows a deployment's URL can call its public functions, so there are none.
export const internalQuery: QueryBuilder<DataModel, "internal"> = internalQueryGeneric;
export const internalMutation: MutationBuilder<DataModel, "internal"> = internalMutationGeneric;

export const caller = { namespace: v.string(), format: v.number() };
export const paging = { before: v.number(), limit: v.number(), maxBytes: v.number() };

/** Throws unless the caller, these functions and the data agree. Gives the data's record of its format. */
export async function requireFormat(db: Reader, { namespace, format }: Caller) {
  const recorded = await db
    .query("formats")
    .withIndex("by_namespace", (q) => q.eq("namespace", namespace))
    .unique();
  const newest = Math.max(FORMAT, recorded?.format ?? FORMAT);
  if (newest > format) {
    throw new ConvexError(`is in format ${newest}, and this release reads up to ${format}: upgrade turnspec`);
  }
  if (format > FORMAT) {
    throw new ConvexError(
      `has functions for format ${FORMAT}, and this release needs ${format}: export and push them again`,
    );
  }
  return recorded;
}

/** Format 2 adds only optional fields and a table, so the rows of format 1 stay as they are. */
export async function recordFormat(db: Writer, { namespace, format }: Caller) {
  const recorded = await requireFormat(db, { namespace, format });
  if (recorded === null) await db.insert("formats", { namespace, format });
  else if (recorded.format < format) await db.patch("formats", recorded._id, { format });
}

/** Rows up to `limit`, ending with the one whose weight passes `maxBytes`, or sooner if the page is full. */
export async function page<Row extends Value>(
  source: AsyncIterable<Row>,
  { limit, maxBytes } = { limit: Infinity, maxBytes: Infinity },
  weigh: (row: Row) => number = () => 0,
) {
  const rows: Row[] = [];
  let weight = 0;
  let read = 0;
  for await (const row of source) {
    if (rows.length >= Math.min(limit, PAGE_ROWS) || weight > maxBytes || read > PAGE_BYTES) {
      return { rows, weight, more: true };
    }
    rows.push(row);
    weight += weigh(row);
    read += getConvexSize(row);
  }
  return { rows, weight, more: false };
}

/** Deletes one page of the rows, and says whether there were any. */
export async function deletePage<Table extends TableNamesInDataModel<DataModel>>(
  db: Writer,
  table: Table,
  source: AsyncIterable<{ _id: GenericId<Table> }>,
) {
  const { rows } = await page(source);
  await Promise.all(rows.map((row) => db.delete(table, row._id)));
  return rows.length > 0;
}
