// The role of a tool pack: a function and the types of its arguments make a tool.

/** @import { Capability } from "creel:plugin/component@VERSION" */
/** @import { ToolLabels } from "creel:plugin/labels@VERSION" */
/** @import { Code, Effect, Retry } from "creel:plugin/types@VERSION" */
/** @import { Shape, Values } from "./schema.js" */

/**
 * @template {Shape} S
 * @typedef {object} Declaration
 * @property {string} description What the model reads to choose the tool.
 * @property {Effect} effect The most that it does. The host holds it to that.
 * @property {S} input
 * @property {Record<string, string>} [scoped] The scope of each argument that names a scoped thing.
 * @property {boolean} [scopeFree] It touches nothing scoped, so a scoped caller may use it.
 * @property {boolean} [overwrites] It replaces stored content, so it is never given a mask.
 * @property {Partial<Omit<ToolLabels, "tool">>} [labels] What it touches. Without them it is untrusted.
 */

/** Throw it to fail a call. The message gives the cause and the next step. */
export class Failure extends Error {
  /**
   * @param {string} message
   * @param {Code} code
   * @param {Retry} retry
   */
  constructor(message, code = "param-invalid", retry = "never") {
    super(message);
    /** What the bindings hand to the host. */
    this.payload = { code, message, retry };
  }
}

/** @template {Shape} C */
export class Pack {
  /** @type {Map<string, Declaration<Shape> & { run: (args: any) => unknown }>} */
  tools = new Map();

  /** The `config` table in creel.toml, which the host sets before any call. */
  config = /** @type {Values<C>} */ ({});

  /** @param {{ config: C, capabilities: Capability[] }} options */
  constructor({ config, capabilities }) {
    this.configShape = config;
    this.capabilities = capabilities;
  }

  /**
   * @template {Shape} S
   * @param {string} name
   * @param {Declaration<S>} declaration
   * @param {(args: Values<S>) => unknown} run It may be async.
   */
  tool(name, declaration, run) {
    this.tools.set(name, { ...declaration, run });
  }

  /**
   * Runs a tool. A string comes back as it is, and anything else as compact JSON.
   * @param {string} name
   * @param {object} args
   * @returns {Promise<string>}
   */
  async call(name, args) {
    const tool = this.tools.get(name);
    if (!tool) throw new Failure(`This pack has no \`${name}\`.`, "tool-not-allowed");
    const result = await tool.run(args);
    return typeof result === "string" ? result : JSON.stringify(result ?? null);
  }
}
