// Listing and deleting threads.
import { v } from "convex/values";
import {
  caller,
  deletePage,
  internalMutation,
  internalQuery,
  page,
  paging,
  recordFormat,
  requireFormat,
  type ThreadKey,
  type Writer,
} from "./lib";
import { deletedThrough, findDeletion, findThread, livingSpans, type Span, within } from "./lookups";

export const get = internalQuery({
  args: { ...caller, threadId: v.string() },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    return findThread(db, args);
  },
});

/** A user's threads, newest first. */
export const list = internalQuery({
  args: { ...caller, ...paging, user: v.string() },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    const threads = db
      .query("threads")
      .withIndex("by_user", (q) =>
        q
          .eq("namespace", args.namespace)
          .eq("user", args.user || undefined)
          .lt("position", args.before),
      );
    return page(threads.order("desc"), args);
  },
});

export const known = internalQuery({
  args: { ...caller, threadIds: v.array(v.string()) },
  handler: async ({ db }, { threadIds, ...args }) => {
    await requireFormat(db, args);
    const found = await Promise.all(threadIds.map((threadId) => findThread(db, { ...args, threadId })));
    return found.flatMap((thread) => thread?.threadId ?? []);
  },
});

/** Hides a thread's runs up to a position and deletes a page of their rows. Call it until it gives true. */
export const remove = internalMutation({
  args: { ...caller, threadId: v.string(), through: v.number() },
  handler: async ({ db }, args) => {
    await recordFormat(db, args);
    const { namespace, threadId } = args;
    const earlier = await findDeletion(db, args);
    const through = Math.max(args.through, earlier?.through ?? args.through);
    if (earlier === null) await db.insert("deletions", { namespace, threadId, through });
    else await db.patch("deletions", earlier._id, { through });
    await refreshThread(db, args);
    // By position and not by run, which also finds the chunks of a save that was abandoned half way.
    for (const table of ["runs", "turns", "chunks", "replacements"] as const) {
      const rows = db
        .query(table)
        .withIndex("by_thread", (q) =>
          q.eq("namespace", namespace).eq("threadId", threadId).lte("position", through),
        );
      if (await deletePage(db, table, rows)) return false;
    }
    return true;
  },
});

/** Works the thread's row out from its first and last runs, so the order of saves does not matter. */
export async function refreshThread(db: Writer, { namespace, threadId }: ThreadKey) {
  const key = { namespace, threadId };
  const all = { start: (await deletedThrough(db, key)) + 1, end: Number.MAX_SAFE_INTEGER };
  const endOf = (span: Span, order: "asc" | "desc") =>
    db.query("runs").withIndex("by_thread", within(key, span)).order(order).first();
  const [first, last, row] = await Promise.all([endOf(all, "asc"), endOf(all, "desc"), findThread(db, key)]);
  if (first === null || last === null) {
    if (row !== null) await db.delete("threads", row._id);
    return;
  }
  let opening = null;
  for (const span of (await livingSpans(db, { ...key, before: all.end, replaced: [] })).reverse()) {
    if (span.end > first.position) opening ??= span.start <= first.position ? first : await endOf(span, "asc");
  }
  const { title } = opening ?? last;
  const { position, createdAt, user } = first;
  const { modelId, providerId, updatedAt } = last;
  const thread = { ...key, position, title, createdAt, modelId, providerId, updatedAt, user };
  if (row === null) await db.insert("threads", thread);
  else await db.replace("threads", row._id, thread);
}
