// What the exports of every role have in common.
import project from "../../package.json" with { type: "json" };
import { findMistake, object } from "../schema.js";

/** @import { Capability, Description } from "creel:plugin/component@VERSION" */
/** @import { Shape, Values } from "../schema.js" */

/** @type {(capabilities: Capability[]) => Description} */
export const describe = (capabilities) => ({
  name: project.name,
  version: project.version,
  capabilities,
});

/**
 * Reads a table from creel.toml, and tells the host where a mistake is.
 * @template {Shape} S
 * @param {S} shape
 * @param {string} json
 * @returns {Values<S>}
 */
export function readTable(shape, json) {
  const table = JSON.parse(json);
  const payload = findMistake(object(shape).schema, table);
  if (payload) throw Object.assign(new Error(payload.message), { payload });
  return table;
}
