// The role of a tool pack: a function and the schema of its arguments make a tool.
import { checkKeys, Failure } from "./contract.js";
import { read, toJsonSchema } from "./shapes.js";

export { Failure };

/** @import { Capability, Effect } from "./contract.js" */
/** @import { Description, Infer } from "./shapes.js" */

/**
 * What a tool touches, as in wit/labels.wit.
 * @typedef {object} Labels
 * @property {string[]} [destinations]
 * @property {string[]} [paths]
 * @property {string[]} [commands]
 * @property {boolean} [untrusted]
 * @property {boolean} [echoes]
 * @property {string[]} [vouches]
 */

/**
 * @typedef {object} Conduct
 * @property {Record<string, string>} [scoped] The scope of each argument that names a scoped thing.
 * @property {boolean} [scopeFree] It touches nothing scoped, so a scoped caller may use it.
 * @property {boolean} [overwrites] It replaces stored content, so it is never given a mask.
 * @property {Labels} [labels] Without them it is untrusted.
 */

/**
 * `description` is what the model reads to choose the tool, and `effect` the most that it does.
 * @template {Description} S
 * @typedef {Conduct & { description: string, effect: Effect, input?: S, output?: Description }} Declaration
 */

/**
 * A result, as MCP spells it.
 * @typedef {{ content: ({ type: string } & Record<string, any>)[], structuredContent?: any, isError?: boolean }} Result
 */

export const CONDUCT = ["scoped", "scopeFree", "overwrites", "labels"];
export const NO_LABELS = { destinations: [], paths: [], commands: [], untrusted: false, echoes: false, vouches: [] };

const RESULT_KEYS = ["content", "structuredContent", "isError", "_meta"];

/**
 * @param {any} it
 * @returns {it is Result}
 */
const isResult = (it) =>
  Array.isArray(it?.content) &&
  it.content.every((/** @type {any} */ block) => typeof block?.type === "string") &&
  ("isError" in it || Object.keys(it).every((key) => RESULT_KEYS.includes(key)));

/** @type {(value: unknown) => string} */
export const toJson = (value) =>
  JSON.stringify(value ?? null, (_, it) => {
    if (it instanceof Map) return Object.fromEntries(it);
    if (it instanceof Set) return [...it];
    if (typeof it !== "bigint") return it;
    return Number.isSafeInteger(Number(it)) ? Number(it) : String(it);
  });

/** @template {Description} [C={}] */
export class Pack {
  /** @type {Map<string, Declaration<Description> & { schema: Record<string, any>, run: (args: any) => unknown }>} */
  tools = new Map();

  /** The `config` table in creel.toml, which the host sets before any call. */
  config = /** @type {Infer<C>} */ ({});

  /** @param {{ config?: C, capabilities?: Capability[] }} options */
  constructor(options = {}) {
    checkKeys("A Pack", options, ["config", "capabilities"]);
    this.configShape = options.config ?? {};
    this.capabilities = options.capabilities ?? [];
  }

  /**
   * @template {Description} [S={}]
   * @param {string} name
   * @param {Declaration<S>} declaration
   * @param {(args: Infer<S>) => unknown} run It returns text, data or an MCP result, and may be async.
   */
  tool(name, declaration, run) {
    const { effect, input = {}, labels = {}, scoped = {} } = declaration;
    const tool = `The tool \`${name}\``;
    checkKeys(tool, declaration, ["description", "effect", "input", "output", ...CONDUCT]);
    checkKeys(`${tool}, in its labels,`, labels, Object.keys(NO_LABELS));
    if (!["read", "write", "destructive"].includes(effect)) {
      throw new TypeError(`${tool} must name its effect: add \`effect: "read"\`, "write" or "destructive".`);
    }
    if (this.tools.has(name)) throw new TypeError(`${tool} is there twice.`);
    if (typeof run !== "function") throw new TypeError(`${tool} needs a function, after its declaration.`);
    const schema = toJsonSchema(input);
    const { destinations = [], paths = [], commands = [] } = labels;
    const named = [...Object.keys(scoped), ...[destinations, paths, commands].flat()].map((it) => it.split(".")[0]);
    const stray = named.find((it) => !(it in (schema.properties ?? {})));
    if (stray) throw new TypeError(`${tool} has no argument \`${stray}\`, which its labels or \`scoped\` name.`);
    this.tools.set(name, { ...declaration, schema, run });
  }

  /**
   * Runs a tool. A string that it returns is one block of text, and other data is compact JSON.
   * @param {string} name
   * @param {object} args
   * @returns {Promise<Result>}
   */
  async run(name, args) {
    const tool = this.tools.get(name);
    if (!tool) throw new Failure(`This pack has no \`${name}\`.`, "tool-not-allowed");
    const reading = await read(tool.input ?? {}, args);
    if ("mistake" in reading) {
      const { key, message } = reading.mistake;
      throw new Failure(`${key ? `The argument \`${key}\` is` : "The arguments are"} wrong: ${message}`);
    }
    const result = await tool.run(reading.value);
    if (isResult(result)) return result;
    const text = typeof result === "string" ? result : toJson(result);
    return { content: [{ type: "text", text }], structuredContent: tool.output && result };
  }

  /**
   * The same, for a test that wants only the text. A result with `isError` is thrown.
   * @param {string} name
   * @param {object} args
   */
  async call(name, args) {
    const result = await this.run(name, args);
    if (result.isError) throw new Failure(textOf(result), "unavailable");
    return textOf(result);
  }
}

/** @type {(result: Result) => string} */
export const textOf = ({ content }) => content.flatMap((it) => (it.type === "text" ? [it.text] : [])).join("\n");
