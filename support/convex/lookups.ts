// Finding rows. A deleted run is hidden from the moment of its deletion, though its rows go page by page.
import type { IndexRange } from "convex/server";
import type { Infer } from "convex/values";
import type { Reader, ThreadKey } from "./lib";
import type { chunkFields } from "./schema";

export type Place = ThreadKey & { position: number; digest: string };
// What the `by_thread` indexes of `runs` and `turns` have in common.
type Step<Field, Value, Next> = (field: Field, value: Value) => Next;
type ByPosition = { gt: Step<"position", number, { lt: Step<"position", number, IndexRange> }> };
type ByThread = { eq: Step<"namespace", string, { eq: Step<"threadId", string, ByPosition> }> };

export function findDeletion(db: Reader, { namespace, threadId }: ThreadKey) {
  return db
    .query("deletions")
    .withIndex("by_thread", (q) => q.eq("namespace", namespace).eq("threadId", threadId))
    .unique();
}

export function findThread(db: Reader, { namespace, threadId }: ThreadKey) {
  return db
    .query("threads")
    .withIndex("by_thread", (q) => q.eq("namespace", namespace).eq("threadId", threadId))
    .unique();
}

export async function deletedThrough(db: Reader, thread: ThreadKey) {
  return (await findDeletion(db, thread))?.through ?? -1;
}

export async function findRun(db: Reader, { namespace, runId }: { namespace: string; runId: string }) {
  // The id of a deleted run may be in use again before the old row has gone.
  const run = await db
    .query("runs")
    .withIndex("by_run", (q) => q.eq("namespace", namespace).eq("runId", runId))
    .order("desc")
    .first();
  return run !== null && run.position > (await deletedThrough(db, run)) ? run : null;
}

/** The index range of a thread's runs or turns that are below a position and not deleted. */
export async function livingBefore(db: Reader, thread: ThreadKey & { before: number }) {
  const { namespace, threadId, before } = thread;
  const after = await deletedThrough(db, thread);
  return (q: ByThread) =>
    q.eq("namespace", namespace).eq("threadId", threadId).gt("position", after).lt("position", before);
}

/** The chunks of one part of a run, or of one item if it is named, in order. */
export function chunksFrom(
  db: Reader,
  { namespace, threadId, position, digest }: Place,
  from: { part: Infer<typeof chunkFields.part>; itemId: string | null; sequence: number },
) {
  const [index, field] =
    from.itemId === null ? (["by_thread", "part"] as const) : (["by_item", "itemId"] as const);
  return db
    .query("chunks")
    .withIndex(index, (q) =>
      q
        .eq("namespace", namespace)
        .eq("threadId", threadId)
        .eq("position", position)
        .eq("digest", digest)
        .eq(field, from[field])
        .gte("sequence", from.sequence),
    );
}
