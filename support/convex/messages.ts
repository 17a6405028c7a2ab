// For people and other programs: the pipeline itself does not call this.
import { v } from "convex/values";
import { FORMAT, internalQuery, requireFormat } from "./lib";
import { findRun } from "./lookups";

/**
 * The stored run, or null. An item marked `truncated` is a preview, and `runs:read` gives its body.
 * `input`, `outputItems` and `error` are left out if they are too large for the run's row.
 */
export const getByRunId = internalQuery({
  args: { runId: v.string(), namespace: v.optional(v.string()) },
  handler: async ({ db }, { runId, namespace = "codex" }) => {
    await requireFormat(db, { namespace, format: FORMAT });
    const run = await findRun(db, { namespace, runId });
    if (run === null) return null;
    const { summary, ...columns } = run;
    if (summary === null) return columns;
    const { input, output_items: outputItems, error } = JSON.parse(summary);
    return { ...columns, input, outputItems, error };
  },
});
