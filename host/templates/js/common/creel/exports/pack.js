// The exports of the world `labels-role`.
import { pack } from "../../app.js";
import { Failure } from "../pack.js";
import { object } from "../schema.js";
import { describe, readTable } from "./component.js";
import "./fetch.js";

/** @import { Tool } from "creel:plugin/tools@VERSION" */
/** @import { Output, Scoping } from "creel:plugin/types@VERSION" */
/** @import { Declaration } from "../pack.js" */
/** @import { Shape } from "../schema.js" */

/** @type {typeof import("creel:plugin/component@VERSION")} */
export const component = {
  describe: () => describe(pack.capabilities),
  configure(config) {
    pack.config = readTable(pack.configShape, config);
  },
};

const NO_LABELS = { destinations: [], paths: [], commands: [], untrusted: false, echoes: false, vouches: [] };

/** @type {typeof import("creel:plugin/labels@VERSION")} */
export const labels = {
  listLabels: () => [...pack.tools].flatMap(([tool, it]) => (it.labels ? [{ ...NO_LABELS, ...it.labels, tool }] : [])),
};

export const tools = {
  /** @type {() => Tool[]} */
  listTools: () =>
    [...pack.tools].map(([name, tool]) => ({
      name,
      description: tool.description,
      inputSchema: JSON.stringify(object(tool.input).schema),
      conduct: {
        effect: tool.effect,
        audience: "everyone",
        scoping: scoping(tool),
        overwrites: tool.overwrites ?? false,
        revealsSecret: false,
        methods: [],
      },
    })),

  /** @type {(name: string, args: string) => Promise<Output>} */
  async callTool(name, args) {
    try {
      return { content: [{ tag: "text", val: await pack.call(name, JSON.parse(args)) }] };
    } catch (error) {
      // A `Failure` has a payload, and so has a refusal by one of the host's interfaces.
      if ("payload" in Object(error)) throw error;
      console.error(String(error), error instanceof Error ? error.stack : "");
      const message = "The tool threw an exception. Creel's log has it; report this to its author.";
      const isRead = pack.tools.get(name)?.effect === "read";
      throw new Failure(message, "component-failed", isRead ? "never" : "check-first");
    }
  },
};

/**
 * @param {Declaration<Shape>} tool
 * @returns {Scoping}
 */
function scoping({ scoped, scopeFree, input }) {
  if (!scoped) return { tag: scopeFree ? "free" : "undeclared" };
  return {
    tag: "by",
    val: Object.entries(scoped).map(([name, scope]) => ({
      name,
      scope,
      place: input[name].schema.type === "array" ? "values" : "value",
    })),
  };
}
