// What the bundler does with the modules of the host, of Node and of the official MCP SDK.
import { isBuiltin } from "node:module";
import { resolve } from "node:path";

/** @type {Record<string, string>} The modules of Node that a pack has, each as CommonJS. */
const PROVIDED = {
  buffer: "module.exports = { Buffer, Blob, File };",
  process: "module.exports = process;",
  url: "module.exports = { URL, URLSearchParams, fileURLToPath: (url) => new URL(url).pathname, pathToFileURL: (path) => new URL(path, 'file:///') };",
  timers: "module.exports = { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval };",
  "timers/promises": "exports.setTimeout = (ms, value) => new Promise((done) => setTimeout(done, ms, value));",
  perf_hooks: "module.exports = { performance };",
  path: 'module.exports = require("path-browserify");',
  events: 'module.exports = require("events/events.js");',
};

/** @type {[RegExp, string][]} */
const INSTEAD = [
  [/^@modelcontextprotocol\//, "Import its names from creel/mcp.js."],
  [/^dotenv(\/|$)/, "Remove it. `process.env` has the pack's `config`, and package.json declares keys."],
  [/^(node-fetch|undici|got)$/, "Use the global fetch."],
  [/^(express|fastify|koa)$/, "Remove it: Creel serves HTTP."],
  [/^(pg|better-sqlite3|sqlite3|node:sqlite)$/, "Use `Database` from creel/host.js."],
];

/** @type {[RegExp, string][]} */
const INSTEAD_OF_NODE = [
  [/^fs/, "Use `Directory` from creel/host.js, or import a file of JSON or text."],
  [/^(https?|http2|net|tls|dns)/, "Use fetch, or a library that does."],
  [/^(child_process|worker_threads|cluster)/, "A pack starts no programs."],
  [/^zlib/, "Use the package fflate."],
  [/^querystring/, "Use URLSearchParams."],
  [/^/, "Use the web's APIs, or a package that is made for browsers."],
];

/** @type {(table: [RegExp, string][], name: string) => string | undefined} */
const adviceOf = (table, name) => table.find(([pattern]) => pattern.test(name))?.[1];

/** @type {import("esbuild").Plugin} */
export const modules = {
  name: "creel",
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
      if (pluginData) return undefined;
      const name = path.replace(/^node:/, "");
      if (path.startsWith("creel:plugin/") || Object.hasOwn(PROVIDED, name)) return { path: name, namespace: "creel-provided" };
      if (name === "crypto") return { path: resolve("creel/node/crypto.js") };
      const refuse = (/** @type {string} */ advice) => ({ errors: [{ text: `\`${path}\` does not work in a pack. ${advice}` }] });
      const instead = adviceOf(INSTEAD, path);
      if (instead && !importer.includes("node_modules")) return refuse(instead);
      if (!isBuiltin(path) && !/^zod\/v[34]/.test(path)) return undefined;
      // A package may say what takes the place of one of Node's modules in a browser.
      const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: true });
      if (!found.errors.length) return undefined;
      return refuse((isBuiltin(path) && adviceOf(INSTEAD_OF_NODE, name)) || "It needs zod 3.25 or later: npm install zod");
    });

    build.onLoad({ filter: /^/, namespace: "creel-provided" }, ({ path }) => {
      const name = JSON.stringify(path.match(/^creel:plugin\/([^@]*)/)?.[1]);
      const ofHost = `module.exports = { ...globalThis[Symbol.for("creel.imports")][${name}] };`;
      return { contents: PROVIDED[path] ?? ofHost, resolveDir: resolve("creel") };
    });
  },
};
