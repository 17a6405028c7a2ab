// Runs a folder of Convex functions under convex-test, adding the limits on values that it leaves out.
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { makeFunctionReference } from "convex/server";
import { convexToJson, getConvexSize, jsonToConvex } from "convex/values";
import { convexTest } from "convex-test";
import { build } from "esbuild";

const VALUE_BYTES = 16 * 1024 * 1024;
const ARRAY_LENGTH = 8192;

async function compile(folder) {
  const names = readdirSync(folder).flatMap((file) => file.match(/^(\w+)\.ts$/)?.[1] ?? []);
  const { outputFiles } = await build({
    stdin: {
      contents: names.map((name) => `export * as ${name} from "./${name}";`).join(""),
      resolveDir: folder,
    },
    nodePaths: [fileURLToPath(new URL("node_modules", import.meta.url))],
    // As Convex bundles them: an import of one of Node's own modules fails.
    platform: "browser",
    format: "esm",
    bundle: true,
    write: false,
  });
  const source = `${outputFiles[0].text}\n//# sourceURL=functions.js`;
  return import(`data:text/javascript;base64,${Buffer.from(source).toString("base64")}`);
}

function requireLegal(value) {
  if (typeof value === "string" && !value.isWellFormed()) throw new Error("String has a lone surrogate");
  if (Array.isArray(value) && value.length > ARRAY_LENGTH) throw new Error("Array length is too long");
  if (value !== null && typeof value === "object") Object.values(value).forEach(requireLegal);
}

function checked(value) {
  if (getConvexSize(value) > VALUE_BYTES) throw new Error("Value is too large");
  requireLegal(value);
  return value;
}

export async function startBackend(folder) {
  const compiled = await compile(folder);
  const modules = { "./_generated/api.js": async () => ({}) };
  const functions = new Map();
  for (const [name, module] of Object.entries(compiled)) {
    modules[`./${name}.ts`] = async () => module;
    for (const [member, value] of Object.entries(module)) {
      if (value.isQuery || value.isMutation) functions.set(`${name}:${member}`, value);
    }
  }
  const { default: schema } = compiled.schema;
  const convex = convexTest({ schema, modules, transactionLimits: true });

  // Convex allows a function 1,000 operations under way, which convex-test does not count.
  const real = globalThis.Convex;
  let [underWay, most] = [0, 0];
  const counted = (...call) => {
    most = Math.max(most, ++underWay);
    return real.asyncSyscall(...call).finally(() => underWay--);
  };
  globalThis.Convex = Object.create(real, { asyncSyscall: { value: counted } });

  return {
    functions,

    /** The most operations that were under way at once, since this was last asked. */
    mostAtOnce() {
      const found = most;
      most = 0;
      return found;
    },

    async call(kind, path, args) {
      const [run, reference] = [kind === "query" ? "runQuery" : "runMutation", makeFunctionReference(path)];
      let used;
      const value = await convex[kind](async (ctx) => {
        const result = checked(await ctx[run](reference, checked(jsonToConvex(args))));
        used = await ctx.meta.getTransactionMetrics();
        return result;
      });
      return { value: convexToJson(value), read: used.bytesRead.used, written: used.bytesWritten.used };
    },

    insert: (table, row) => convex.run((ctx) => ctx.db.insert(table, row)),

    /** Every table's rows, as `insert` takes them. */
    async dump() {
      const tables = {};
      for (const table of Object.keys(schema.tables)) {
        const rows = await convex.run(({ db }) => db.query(table).collect());
        tables[table] = rows.map(({ _id, _creationTime, ...row }) => row);
      }
      return tables;
    },

    /** How many rows a namespace has in each table. Its name leads every index. */
    async census(namespace) {
      const census = {};
      for (const [table, definition] of Object.entries(schema.tables)) {
        const [{ indexDescriptor }] = definition.export().indexes;
        const rows = await convex.run(async ({ db }) => {
          const found = db.query(table).withIndex(indexDescriptor, (q) => q.eq("namespace", namespace));
          return (await found.collect()).length;
        });
        if (rows > 0) census[table] = rows;
      }
      return census;
    },
  };
}
