// Every row belongs to a namespace, so that pipelines and test runs can share a deployment.
// `position` orders the runs of a thread, and the threads.
import { defineSchema, defineTable } from "convex/server";
import { v } from "convex/values";

// Where the pieces of one run are. The digest is of its content: two workers that save the same run write the
// same rows, and two that disagree never mix theirs.
export const address = { threadId: v.string(), position: v.number(), digest: v.string() };

// Left out for the nameless user.
const user = v.optional(v.string());

export const runFields = {
  turnId: v.string(),
  status: v.string(),
  modelId: v.string(),
  providerId: v.string(),
  createdAt: v.number(),
  updatedAt: v.number(),
  finishReason: v.nullable(v.string()),
  usage: v.nullable(
    v.object({ prompt_tokens: v.number(), completion_tokens: v.number(), total_tokens: v.number() }),
  ),
  title: v.string(),
  // The start of the answer, for people who browse the dashboard.
  text: v.string(),
  // The Response in its summary view, as JSON, since a model's JSON need not be a legal Convex value.
  // Null when it is in `chunks`.
  summary: v.nullable(v.string()),
  summaryBytes: v.number(),
  fingerprint: v.string(),
  traceparent: v.string(),
  eventCount: v.number(),
  user,
  // The run replaces those from this position up to its own.
  replacesFrom: v.optional(v.number()),
};

// The run as the model is sent it in later turns, as JSON. Null when it is in `chunks`.
export const turnFields = { turn: v.nullable(v.string()), turnBytes: v.number() };

const part = v.union(v.literal("summary"), v.literal("turn"), v.literal("bodies"));

export const chunkFields = {
  part,
  itemId: v.nullable(v.string()),
  sequence: v.number(),
  // A piece of JSON. Text and not bytes, which a function would spend its one second converting to base64.
  data: v.string(),
};

const namespace = v.string();

export default defineSchema({
  runs: defineTable({ namespace, ...address, runId: v.string(), ...runFields })
    .index("by_run", ["namespace", "runId"])
    .index("by_thread", ["namespace", "threadId", "position"]),

  turns: defineTable({ namespace, ...address, runId: v.string(), ...turnFields }).index("by_thread", [
    "namespace",
    "threadId",
    "position",
  ]),

  chunks: defineTable({ namespace, ...address, ...chunkFields })
    .index("by_thread", ["namespace", "threadId", "position", "digest", "part", "sequence"])
    .index("by_item", ["namespace", "threadId", "position", "digest", "itemId", "sequence"]),

  threads: defineTable({
    namespace,
    threadId: v.string(),
    position: v.number(),
    title: v.string(),
    modelId: v.string(),
    providerId: v.string(),
    createdAt: v.number(),
    updatedAt: v.number(),
    user,
  })
    .index("by_thread", ["namespace", "threadId"])
    .index("by_user", ["namespace", "user", "position"]),

  // The runs from `start` up to `position` have left their thread. Kept apart from `runs`, whose rows are large.
  replacements: defineTable({ namespace, threadId: v.string(), position: v.number(), start: v.number() }).index(
    "by_thread",
    ["namespace", "threadId", "position"],
  ),

  // A thread's runs up to `through` are deleted, including any that a slow worker has yet to save.
  deletions: defineTable({ namespace, threadId: v.string(), through: v.number() }).index("by_thread", [
    "namespace",
    "threadId",
  ]),

  formats: defineTable({ namespace, format: v.number() }).index("by_namespace", ["namespace"]),
});
