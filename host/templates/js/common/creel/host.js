// What a component can ask of the host. In a test, testing.js stands in for the host.
import { Failure } from "./contract.js";
import { imports, need } from "./imports.js";
import { toJson } from "./pack.js";

/** @typedef {null | boolean | number | bigint | string | Uint8Array} SqlValue */

/**
 * Turns a refusal by the host into a `Failure`.
 * @template T
 * @param {() => T} call
 */
function refusable(call) {
  try {
    return call();
  } catch (/** @type {any} */ error) {
    const failure = error?.payload?.failure ?? error?.payload;
    throw failure?.retry ? new Failure(failure.message, failure.code, failure.retry) : error;
  }
}

/**
 * Tells the client, if it asked, how far the call has come. `done` must grow.
 * @type {(done: number, total?: number, message?: string) => void}
 */
export const progress = (done, total, message) => imports.context?.progress(done, total, message);

/**
 * Writes to Creel's log, as `console` does.
 * @type {(message: string) => void}
 */
export const log = (message) => console.error(message);

/**
 * Who is calling, as in wit/types.wit.
 * @type {() => { profile: string, agent: string | null, task: string | null, conversation: string | null, project: string | null, private: boolean, scope: { name: string, values: string[] }[] }}
 */
export const caller = () => need("context").currentCaller();

/**
 * Sends a request to an OpenClaw gateway, and returns its payload.
 * @type {<T = any>(method: string, params?: object, instance?: string) => T}
 */
export const gateway = (method, params = {}, instance) =>
  JSON.parse(refusable(() => need("gateway").request(instance, method, toJson(params), 0)));

/** What a tool may keep for the same caller's later calls, as JSON. Any entry may be gone at any time. */
export const cache = {
  /** @type {<T = any>(key: string) => T | undefined} */
  get(key) {
    const bytes = need("cache").get(key);
    return bytes ? JSON.parse(new TextDecoder().decode(bytes)) : undefined;
  },

  /**
   * A value has at most 1 MiB. A lifetime of 0 removes it.
   * @type {(key: string, value: unknown, lifetimeMs?: number) => void}
   */
  set(key, value, lifetimeMs = 3_600_000) {
    const bounded = BigInt(Math.ceil(Math.min(Math.max(lifetimeMs, 0), Number.MAX_SAFE_INTEGER)));
    need("cache").set(key, new TextEncoder().encode(toJson(value)), bounded);
  },
};

/** @type {(value: SqlValue | Date | undefined) => { tag: string, val?: unknown }} */
function toSql(value) {
  if (value === null || value === undefined) return { tag: "null" };
  if (value instanceof Uint8Array) return { tag: "blob", val: value };
  if (value instanceof Date) return { tag: "text", val: value.toISOString() };
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return { tag: "integer", val: BigInt(value) };
  const tag = { boolean: "boolean", number: "real", string: "text" }[String(typeof value)];
  if (!tag) throw new TypeError("SQL has no value for an object. Pass it through JSON.stringify.");
  return { tag, val: value };
}

/** @type {(value: { tag: string, val?: any }) => SqlValue} */
const fromSql = ({ tag, val = null }) => (tag === "integer" && Number.isSafeInteger(Number(val)) ? Number(val) : val);

/** A database, by the name under which it is granted. Parameters are `$1`, `$2` and so on. */
export class Database {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /**
   * Runs a statement that changes nothing, and returns its rows.
   * @template [Row=Record<string, SqlValue>]
   * @param {string} statement
   * @param {(SqlValue | Date)[]} params
   * @returns {Row[]}
   */
  query(statement, params = []) {
    return this.#run("query", statement, params).rows;
  }

  /**
   * Runs any statement, and returns the count of changes and the rows of a `RETURNING`.
   * @param {string} statement
   * @param {(SqlValue | Date)[]} params
   * @returns {{ changed: number, rows: Record<string, SqlValue>[] }}
   */
  execute(statement, params = []) {
    return this.#run("execute", statement, params);
  }

  /**
   * Keeps all of `work`'s changes if it succeeds, and none if it fails.
   * @template T
   * @param {() => T | Promise<T>} work
   */
  async transaction(work) {
    const sql = need("sql");
    refusable(() => sql.begin(this.name));
    try {
      const value = await work();
      refusable(() => sql.commit(this.name));
      return value;
    } catch (error) {
      try {
        sql.rollback(this.name);
      } catch {
        // Some failures end the transaction themselves, and the first is the one to tell.
      }
      throw error;
    }
  }

  /** @type {(way: string, statement: string, params: (SqlValue | Date)[]) => { changed: number, rows: any[] }} */
  #run(way, statement, params) {
    /** @type {{ columns: string[], rows: any[][], changed: bigint }} */
    const { columns, rows, changed } = refusable(() => need("sql")[way](this.name, statement, params.map(toSql)));
    const named = rows.map((row) => Object.fromEntries(columns.map((column, at) => [column, fromSql(row[at])])));
    return { changed: Number(changed), rows: named };
  }
}

/** A directory, by the name under which it is granted. Paths are relative to it. */
export class Directory {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /** @type {(path: string) => Uint8Array} */
  read(path) {
    return this.#use("read", path);
  }

  /** @type {(path: string) => string} */
  readText(path) {
    return new TextDecoder().decode(this.read(path));
  }

  /**
   * In the order of the names.
   * @type {(path?: string) => { name: string, isDirectory: boolean }[]}
   */
  list(path = ".") {
    return this.#use("list", path).sort((/** @type {any} */ a, /** @type {any} */ b) => (a.name < b.name ? -1 : 1));
  }

  /**
   * Creates a file, or replaces its contents.
   * @type {(path: string, content: string | Uint8Array) => void}
   */
  write(path, content) {
    this.#use("write", path, typeof content === "string" ? new TextEncoder().encode(content) : content);
  }

  /** @type {(path: string) => void} */
  createDirectory(path) {
    this.#use("createDirectory", path);
  }

  /** @type {(path: string) => void} */
  remove(path) {
    this.#use("remove", path);
  }

  /** @type {(action: string, path: string, content?: Uint8Array) => any} */
  #use(action, path, content) {
    try {
      return refusable(() => need("files")[action](this.name, path, content));
    } catch (/** @type {any} */ error) {
      if (typeof error?.payload !== "string") throw error;
      if (error.payload === "exist" && action === "createDirectory") return undefined;
      const [code, what] = FILE_ERRORS[error.payload] ?? ["unavailable", `cannot be used (${error.payload})`];
      throw new Failure(`\`${path}\` in \`${this.name}\` ${what}.`, code);
    }
  }
}

/** @type {Record<string, [import("./contract.js").Code, string]>} */
const FILE_ERRORS = {
  "not-permitted": ["capability-denied", "leads out of the directory that `dirs` grants"],
  "no-entry": ["param-invalid", "does not exist"],
  "is-directory": ["param-invalid", "is a directory"],
  "not-directory": ["param-invalid", "is not a directory"],
};

// The rest is for policies. Outside a component these are stand-ins, for tests to replace.

/** @type {Map<string, string>} */
const kept = new Map();

/** What the call or request that is being judged touches, as in wit/facts.wit. */
export const facts = {
  /** Whether anything says what it touches. It costs far less than `current`. */
  isLabelled: () => false,

  /** @type {() => Record<string, any>} */
  current: () => ({}),

  /**
   * The arguments that the facts were found in, for `after`.
   * @type {() => Record<string, any>}
   */
  arguments: () => ({}),

  /**
   * A path as the facts would give it.
   * @type {(path: string) => string}
   */
  resolve: (path) => path,
};

/** State for the caller's conversation, as in wit/conversation.wit. It needs the `counters` grant. */
export const conversation = {
  /** Whether an agent's hooks report its prompts. */
  hearsPrompts: () => true,

  /** Whether nothing that was set has been lost. */
  isWhole: () => true,

  /** @type {(keys: string[]) => (string | undefined)[]} */
  get: (keys) => keys.map((key) => kept.get(key)),

  /** @type {(entries: Record<string, string>, lifetimeMs?: number) => void} */
  set: (entries) => Object.entries(entries).forEach(([key, value]) => kept.set(key, value)),
};
