// A namespace as a whole.
import { v } from "convex/values";
import { caller, deletePage, internalMutation, internalQuery, recordFormat, requireFormat } from "./lib";

/** Called once by each process, which also proves that its key may write. */
export const open = internalMutation({
  args: caller,
  handler: ({ db }, args) => recordFormat(db, args),
});

export const check = internalQuery({
  args: caller,
  handler: async ({ db }, args) => {
    await requireFormat(db, args);
  },
});

/** Deletes a page of everything in a namespace that is no longer in use. Call it until it gives true. */
export const clear = internalMutation({
  args: { namespace: v.string() },
  handler: async ({ db }, { namespace }) => {
    for (const table of ["threads", "runs", "turns", "chunks", "replacements", "deletions"] as const) {
      const rows = db.query(table).withIndex("by_thread", (q) => q.eq("namespace", namespace));
      if (await deletePage(db, table, rows)) return false;
    }
    const formats = db.query("formats").withIndex("by_namespace", (q) => q.eq("namespace", namespace));
    await deletePage(db, "formats", formats);
    return true;
  },
});
