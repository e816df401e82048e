// Stands in for the host, so that `npm test` can run tools that use its capabilities.
import fs from "node:fs";
import { isAbsolute, join, normalize } from "node:path";
import { DatabaseSync } from "node:sqlite";

import { Failure } from "./contract.js";
import { imports } from "./imports.js";

/**
 * @typedef {object} Fakes
 * @property {(request: Request) => Response | Promise<Response>} [http] Answers each `fetch`.
 * @property {(method: string, params: any) => unknown} [gateway] Answers each gateway request.
 * @property {Record<string, string>} [dirs] Directories of this machine, by the names of their grants.
 * @property {object} [caller] What differs from the operator, in private.
 */

/** @type {Record<string, string>} */
const FILE_ERRORS = { ENOENT: "no-entry", EEXIST: "exist", EISDIR: "is-directory", ENOTDIR: "not-directory" };

/** @type {(key: string) => never} */
function unfaked(key) {
  throw new Failure(`This test has no \`${key}\`. Give it to \`fakeHost\`.`, "capability-denied");
}

/**
 * Starts afresh, with an empty cache and an empty SQLite database in memory under each name.
 * @param {Fakes} fakes
 */
export function fakeHost({ http, gateway, dirs = {}, caller } = {}) {
  /** @type {Record<string, DatabaseSync>} */
  const databases = {};
  /** @type {Map<string, { value: Uint8Array, expiry: number }>} */
  const kept = new Map();
  const host = {
    /** @type {(name: string) => DatabaseSync} */
    database: (name) => (databases[name] ??= new DatabaseSync(":memory:")),
    /** @type {number[]} The `done` of each report of progress. */
    progress: [],
  };
  const nobody = { agent: null, task: null, conversation: null, project: null };

  globalThis.fetch = async (input, init) => (http ?? unfaked("http"))(new Request(input, init));
  imports.context = {
    progress: (/** @type {number} */ done) => host.progress.push(done),
    currentCaller: () => ({ profile: "operator", private: true, scope: [], ...nobody, ...caller }),
  };
  imports.gateway = {
    /** @type {(instance: unknown, method: string, params: string) => string} */
    request: (_, method, params) => JSON.stringify((gateway ?? unfaked("gateway"))(method, JSON.parse(params)) ?? null),
  };
  imports.cache = {
    get: (/** @type {string} */ key) => ((kept.get(key)?.expiry ?? 0) > Date.now() ? kept.get(key)?.value : null),
    /** @type {(key: string, value: Uint8Array, lifetimeMs: bigint) => unknown} */
    set: (key, value, lifetimeMs) => kept.set(key, { value, expiry: Date.now() + Number(lifetimeMs) }),
  };
  imports.sql = fakeSql(host.database);
  imports.files = fakeFiles(dirs);
  return host;
}

/** @param {(name: string) => DatabaseSync} database */
function fakeSql(database) {
  /** @type {(name: string, text: string, params?: { tag: string, val?: any }[]) => object} */
  function execute(name, text, params = []) {
    const count = () => Number(database(name).prepare("SELECT total_changes() AS n").get()?.n);
    const [statement, before] = [database(name).prepare(text), count()];
    const values = params.map(({ tag, val = null }, at) => [`$${at + 1}`, tag === "boolean" ? Number(val) : val]);
    const rows = statement.all(Object.fromEntries(values)).map((row) => Object.values(row).map((val) => ({ val })));
    return { columns: statement.columns().map((column) => column.name), rows, changed: count() - before };
  }
  const [begin, commit, rollback] = ["BEGIN", "COMMIT", "ROLLBACK"].map((text) => (/** @type {string} */ name) => execute(name, text));
  return { query: execute, execute, begin, commit, rollback };
}

/** @param {Record<string, string>} dirs */
function fakeFiles(dirs) {
  /** @type {(act: (path: string, content: Uint8Array) => unknown) => (name: string, path: string, content: Uint8Array) => unknown} */
  const within = (act) => (name, path, content) => {
    const root = dirs[name] ?? unfaked(`dirs.${name}`);
    try {
      if (isAbsolute(path) || normalize(path).split(/[\\/]/)[0] === "..") throw new Error("It leads out.");
      return act(join(root, path), content);
    } catch (/** @type {any} */ error) {
      throw Object.assign(error, { payload: error.code ? (FILE_ERRORS[error.code] ?? "io") : "not-permitted" });
    }
  };
  return {
    read: within((path) => fs.readFileSync(path)),
    list: within((path) => fs.readdirSync(path, { withFileTypes: true }).map((it) => ({ name: it.name, isDirectory: it.isDirectory() }))),
    write: within((path, content) => fs.writeFileSync(path, content)),
    createDirectory: within((path) => fs.mkdirSync(path)),
    remove: within((path) => fs.unlinkSync(path)),
  };
}
