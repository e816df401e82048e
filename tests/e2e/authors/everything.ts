// A pack that uses each part of the SDK, for authoring.test.js.
import { createHmac } from "node:crypto";

import * as z from "zod";

import { cache, Database, Directory, gateway, progress } from "./creel/host.js";
import { Failure, Pack } from "./creel/pack.js";

export const pack = new Pack({
  config: { server: z.url() },
  capabilities: [
    { tag: "http", val: "*" },
    { tag: "gateway", val: "cron.list" },
    { tag: "sql", val: { name: "main", writable: true } },
    { tag: "dir", val: { name: "out", writable: true } },
  ],
});

const uses: Record<string, () => unknown> = {
  gateway: () => gateway<{ jobs: unknown[] }>("cron.list").jobs.length > 0,
  async sql() {
    const main = new Database("main");
    main.execute("CREATE TABLE IF NOT EXISTS pots (bay TEXT, depth REAL, crabs INTEGER)");
    await main.transaction(() => main.execute("INSERT INTO pots VALUES ($1, $2, $3)", ["Å", 9.5, 3]));
    await main.transaction(() => Promise.reject(main.execute("DELETE FROM pots"))).catch(() => {});
    return main.query("SELECT * FROM pots WHERE crabs = $1", [3]);
  },
  files() {
    const out = new Directory("out");
    out.write("a.txt", "龙虾");
    return [out.list().map((it) => it.name), out.readText("a.txt")];
  },
  escape: () => new Directory("out").read("../a.txt"),
  cache() {
    progress(1, 2);
    cache.set("calls", (cache.get<number>("calls") ?? 0) + 1);
    return cache.get("calls");
  },
  async http() {
    const post = (path: string, init = {}) => fetch(pack.config.server + path, { method: "POST", body: "é".repeat(5000), ...init });
    const [echoed, moved] = await Promise.all([post("/echo"), post("/moved")]);
    const late = await post("/never", { signal: AbortSignal.timeout(50) }).catch((error) => error.name);
    return [(await echoed.text()).length, (await moved.text()).length, late];
  },
  library: () => [
    createHmac("sha256", "key").update("é").digest("base64url"),
    structuredClone(new Map([["a", new Date(0)]])),
    new URL("../b c?d=é", "https://a.test/x/y").href,
  ],
  promises: () =>
    Promise.all([
      Promise.all(new Set([1, 2])),
      Promise.race(new Set([1])),
      Promise.any(new Set([1])),
      Promise.allSettled(new Set([1])).then((all) => all.map((it) => it.status)),
    ]),
  random: () => Math.random(),
  blocks: () => ({
    content: [
      { type: "audio", data: "AAEC", mimeType: "audio/wav" },
      { type: "resource", resource: { uri: "note://a", text: "A" } },
      { type: "resource", resource: { uri: "note://b", blob: "AAEC" } },
      { type: "resource_link", uri: "note://c", name: "C" },
    ],
  }),
  error: () => ({ content: [{ type: "text", text: "No such pot." }], isError: true }),
  miscoded() {
    throw new Failure("No such pot.", "not-found" as "conflict");
  },
  async crash() {
    console.log("About to crash.");
    await null;
    return JSON.parse("null").depth; // The crash.
  },
};

pack.tool("use", { description: "Uses one part.", effect: "write", input: { part: z.string() } }, ({ part }) => uses[part]());

pack.tool(
  "send",
  {
    description: "Returns its arguments.",
    effect: "read",
    input: z.object({ to: z.email(), copies: z.number().int().default(1) }),
    labels: { destinations: ["to"] },
  },
  ({ to, copies }) => ({ to, copies }),
);

pack.tool(
  "plain",
  { description: "Takes JSON Schema.", effect: "read", input: { type: "object", properties: { n: { type: "integer" } }, required: ["n"] } },
  ({ n }) => n + 1,
);

pack.tool("sort", { description: "Sorts words.", effect: "read", input: { words: z.array(z.string()) } }, ({ words }) =>
  [false, true].map((numeric) => words.toSorted((a, b) => a.localeCompare(b, "en", { numeric }))),
);
