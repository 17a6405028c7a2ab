// Finding rows. A deleted run is hidden from the moment of its deletion, though its rows go page by page.
import type { IndexRange } from "convex/server";
import type { Infer } from "convex/values";
import type { Reader, ThreadKey } from "./lib";
import type { chunkFields } from "./schema";

export type Span = { start: number; end: number };
export type Place = ThreadKey & { position: number; digest: string };
// What the `by_thread` indexes of `runs` and `turns` have in common.
type Step<Field, Value, Next> = (field: Field, value: Value) => Next;
type ByPosition = { gte: Step<"position", number, { lt: Step<"position", number, IndexRange> }> };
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

/** The index range of a thread's runs or turns within a span of positions. */
export function within({ namespace, threadId }: ThreadKey, { start, end }: Span) {
  return (q: ByThread) =>
    q.eq("namespace", namespace).eq("threadId", threadId).gte("position", start).lt("position", end);
}

/**
 * The spans of a thread below a position that are neither deleted nor replaced, newest first.
 * `replaced` is what runs that are not saved yet have taken out.
 */
export async function livingSpans(db: Reader, thread: ThreadKey & { before: number; replaced: Span[] }) {
  const { namespace, threadId } = thread;
  const saved = await db
    .query("replacements")
    .withIndex("by_thread", (q) => q.eq("namespace", namespace).eq("threadId", threadId))
    .collect();
  const gone = [
    ...saved.map(({ start, position }) => ({ start, end: position })),
    ...thread.replaced,
    { start: 0, end: (await deletedThrough(db, thread)) + 1 },
  ];
  const living: Span[] = [];
  let before = thread.before;
  for (const { start, end } of gone.sort((one, other) => other.end - one.end)) {
    if (end < before) living.push({ start: end, end: before });
    before = Math.min(before, start);
  }
  return living;
}

/** The rows that `read` finds in each span, one span after the other. */
export async function* across<Row>(spans: Span[], read: (span: Span) => AsyncIterable<Row>) {
  for (const span of spans) yield* read(span);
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
