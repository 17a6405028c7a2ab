// Convex's HTTP API on loopback, in front of convex-test, with faults on request.
// Usage: GATEWAY_KEY=... node gateway.mjs FOLDER. Prints its URL, and exits when stdin closes.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { convexToJson } from "convex/values";
import { startBackend } from "./backend.mjs";

const BODY_BYTES = 16 * 1024 * 1024 + 2000;
const REFUSALS = {
  400: "BadJsonBody",
  401: "BadAdminKey",
  403: "Unauthorized",
  429: "TooManyWrites",
  503: "OptimisticConcurrencyControlFailure",
};

const writeRate = (limit) => ({ limit, written: 0, refuseUntil: 0 });

const backend = await startBackend(process.argv[2]);
let calls = [];
let faults = [];
let silenced = [];
let rate = writeRate(Infinity);

const refusal = (status) => ({ status, body: { code: REFUSALS[status], message: "Refused by the gateway" } });
const thrown = (errorMessage, more) => ({ status: 200, body: { status: "error", errorMessage, ...more } });

function nextFault({ kind, path }) {
  const fault = faults.find((it) => it.times !== 0 && [null, kind, path].includes(it.on));
  if (fault === undefined || fault.after-- > 0) return undefined;
  if (fault.times !== null) fault.times -= 1;
  return fault.fault;
}

// The second of refusals begins with the next write, so that a slow machine meets it too.
function isOverWriteRate() {
  if (rate.written > rate.limit) Object.assign(rate, { written: 0, refuseUntil: performance.now() + 1000 });
  return performance.now() < rate.refuseUntil;
}

async function answer(call, args, authorization) {
  const fault = nextFault(call);
  if (fault === "silence") await new Promise((resume) => silenced.push(resume));
  if (fault in REFUSALS) return refusal(Number(fault));
  if (authorization !== undefined && authorization !== `Convex ${process.env.GATEWAY_KEY}`)
    return refusal(401);
  const found = fault === "not pushed" ? undefined : backend.functions.get(call.path);
  if (found === undefined || (found.isInternal && authorization === undefined)) {
    return thrown(`Could not find public function for '${call.path}'.`);
  }
  if (call.kind === "mutation" && isOverWriteRate()) return refusal(429);
  try {
    const { value, read, written } = await backend.call(call.kind, call.path, args);
    call.read = read;
    rate.written += written;
    return fault === "lost reply" ? null : { status: 200, body: { status: "success", value } };
  } catch (error) {
    return thrown(String(error), error.data === undefined ? {} : { errorData: convexToJson(error.data) });
  }
}

const controls = {
  calls: () => calls,
  census: ({ namespace }) => backend.census(namespace),
  dump: () => backend.dump(),
  functions: () => Object.fromEntries([...backend.functions].map(([path, it]) => [path, !!it.isInternal])),
  inject: (fault) => faults.push(fault),
  insert: ({ table, row }) => backend.insert(table, row),
  limitWrites: ({ bytesPerSecond }) => (rate = writeRate(bytesPerSecond)),
  mostAtOnce: () => backend.mostAtOnce(),
  forgetCalls: () => (calls = []),
  recover() {
    silenced.forEach((resume) => resume());
    [faults, silenced, rate] = [[], [], writeRate(Infinity)];
  },
};

// Convex writes every number with a decimal point, and its Python client reads no other kind.
function encode(value) {
  if (typeof value === "number") return /[.e]/.test(`${value}`) ? `${value}` : `${value}.0`;
  if (Array.isArray(value)) return `[${value.map(encode)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${encode(member)}`)}}`;
}

async function route(request) {
  const body = await buffer(request);
  const control = controls[request.url.match(/^\/control\/(\w+)$/)?.[1]];
  if (control) return [200, JSON.stringify((await control(JSON.parse(body))) ?? null)];
  const kind = request.url.match(/^\/api\/(query|mutation)$/)?.[1];
  if (kind === undefined) return [404, ""];
  const { path, args } = JSON.parse(body);
  const call = { kind, path, namespace: args.namespace ?? null, read: 0, status: null };
  calls.push(call);
  const reply =
    body.length > BODY_BYTES ? refusal(400) : await answer(call, args, request.headers.authorization);
  call.status = reply?.status ?? 0;
  return reply && [reply.status, encode(reply.body)];
}

const server = createServer(async (request, response) => {
  // A caller that is killed half way through its request must not take the gateway with it.
  const reply = await route(request).catch((error) => [500, String(error)]);
  if (reply === null) response.destroy();
  else
    response.writeHead(reply[0], { "content-type": "application/json", server: "convex-test" }).end(reply[1]);
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on("end", () => process.exit()).resume();
