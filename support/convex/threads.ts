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
import { findDeletion, findThread, livingBefore } from "./lookups";

export const get = internalQuery({
  args: { ...caller, threadId: v.string() },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    return findThread(db, args);
  },
});

/** Newest first. */
export const list = internalQuery({
  args: { ...caller, ...paging },
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
    const threads = db
      .query("threads")
      .withIndex("by_position", (q) => q.eq("namespace", args.namespace).lt("position", args.before));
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
    for (const table of ["runs", "turns", "chunks"] as const) {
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
  const living = await livingBefore(db, { namespace, threadId, before: Number.MAX_SAFE_INTEGER });
  const end = (order: "asc" | "desc") => db.query("runs").withIndex("by_thread", living).order(order).first();
  const [first, last, row] = await Promise.all([
    end("asc"),
    end("desc"),
    findThread(db, { namespace, threadId }),
  ]);
  if (first === null || last === null) {
    if (row !== null) await db.delete("threads", row._id);
    return;
  }
  const { position, title, createdAt } = first;
  const { modelId, providerId, updatedAt } = last;
  const thread = { namespace, threadId, position, title, createdAt, modelId, providerId, updatedAt };
  if (row === null) await db.insert("threads", thread);
  else await db.replace("threads", row._id, thread);
}
