// Saving and reading finished runs. A run exists once its row does, and that row is written last.
import { type Infer, v } from "convex/values";
import {
  caller,
  internalMutation,
  internalQuery,
  page,
  paging,
  recordFormat,
  requireFormat,
  type Writer,
} from "./lib";
import { across, chunksFrom, deletedThrough, findRun, livingSpans, type Place, within } from "./lookups";
import { address, chunkFields, runFields, turnFields } from "./schema";
import { refreshThread } from "./threads";

const batch = v.array(v.object(chunkFields));
const thread = { threadId: v.string(), replaced: v.array(v.object({ start: v.number(), end: v.number() })) };

/**
 * Writes one batch of a run's chunks and, given `last`, the run itself. Repeating a call changes nothing.
 * Gives true when there is nothing more to send: the run is stored, or its thread was deleted.
 */
export const save = internalMutation({
  args: {
    ...caller,
    ...address,
    runId: v.string(),
    chunks: batch,
    last: v.optional(v.object({ run: v.object(runFields), turn: v.object(turnFields) })),
  },
  handler: async ({ db }, { format, runId, chunks, last, ...place }) => {
    await recordFormat(db, { namespace: place.namespace, format });
    if (place.position <= (await deletedThrough(db, place)) || (await findRun(db, { ...place, runId }))) {
      return true;
    }
    await insertOnce(db, place, chunks);
    if (last === undefined) return false;
    await db.insert("turns", { ...place, runId, ...last.turn });
    await db.insert("runs", { ...place, runId, ...last.run });
    if (last.run.replacesFrom !== undefined) {
      const { namespace, threadId, position } = place;
      await db.insert("replacements", { namespace, threadId, position, start: last.run.replacesFrom });
    }
    await refreshThread(db, place);
    return true;
  },
});

async function insertOnce(db: Writer, place: Place, chunks: Infer<typeof batch>) {
  if (chunks.length === 0) return;
  // A batch is written whole or not at all, so its first chunk answers for the rest.
  const [{ part, sequence }] = chunks;
  const found = await chunksFrom(db, place, { part, itemId: null, sequence }).first();
  if (found?.sequence === sequence) return;
  await Promise.all(chunks.map((chunk) => db.insert("chunks", { ...place, ...chunk })));
}

export const get = internalQuery({
  args: { ...caller, runId: v.string() },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    return findRun(db, args);
  },
});

/** A thread's runs, newest first. */
export const list = internalQuery({
  args: { ...caller, ...paging, ...thread },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    const runs = across(await livingSpans(db, args), (span) =>
      db.query("runs").withIndex("by_thread", within(args, span)).order("desc"),
    );
    return page(runs, args, (run) => run.summaryBytes);
  },
});

/** A thread's turns, newest first. */
export const history = internalQuery({
  args: { ...caller, ...paging, ...thread },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    const turns = across(await livingSpans(db, args), (span) =>
      db.query("turns").withIndex("by_thread", within(args, span)).order("desc"),
    );
    return page(turns, args, (turn) => turn.turnBytes);
  },
});

/** A page of one part of a stored run, or of one item's body, from a sequence number on. */
export const read = internalQuery({
  args: {
    ...caller,
    runId: v.string(),
    part: chunkFields.part,
    itemId: chunkFields.itemId,
    sequence: v.number(),
  },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    const run = await findRun(db, args);
    if (run === null) return null;
    const { rows, more } = await page(chunksFrom(db, run, args));
    const chunks = rows.map(({ itemId, sequence, data }) => ({ itemId, sequence, data }));
    return { digest: run.digest, chunks, more };
  },
});
