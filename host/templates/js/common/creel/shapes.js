// Turns what describes a value into JSON Schema, and reads values by it. That may be a Standard
// Schema such as zod's, an object of those or of schema.js's types, or JSON Schema itself.
import { findMistake } from "./schema.js";

/** @typedef {Record<string, any>} Description */
/** @typedef {{ value: any } | { mistake: { key: string, message: string } }} Reading */

/**
 * The type of what is read by a description.
 * @template S
 * @typedef {S extends { "~standard": { types?: { output: infer T } } } ? T
 *   : S extends { type: string } ? Record<string, any>
 *   : { [K in keyof S]: S[K] extends { schema: any, value?: infer T } ? T : Infer<S[K]> }} Infer
 */

/**
 * For schemas that do not give their own JSON Schema.
 * @type {((schema: any, side: "input" | "output") => Record<string, any> | undefined)[]}
 */
export const converters = [];

/** The host matches patterns in linear time, which rules these out. */
const BACKTRACKING = /\(\?<?[=!]|\\[1-9k]/;

/** @type {(it: any) => boolean} */
const isStandard = (it) => it?.["~standard"] !== undefined;

/** @type {(it: Description) => boolean} */
const isJsonSchema = (it) => typeof it.type === "string";

/** @type {(schema: any, side: "input" | "output") => Record<string, any>} */
function convert(schema, side) {
  const own = schema["~standard"].jsonSchema?.[side]({ target: "draft-2020-12" });
  const json = own ?? converters.map((converter) => converter(schema, side)).find(Boolean);
  if (!json) throw new TypeError("This schema does not give its JSON Schema. Use zod 4.2 or later.");
  // The library still checks what is left out here.
  const kept = JSON.stringify(json, (key, value) =>
    typeof value === "string" && (key === "$schema" || (key === "pattern" && BACKTRACKING.test(value))) ? undefined : value,
  );
  return JSON.parse(kept);
}

/** @type {(field: any) => boolean} */
function isOptional(field) {
  if (!isStandard(field)) return field.optional;
  const result = field["~standard"].validate(undefined);
  return result instanceof Promise ? "default" in convert(field, "input") : !result.issues;
}

/** @type {(description: Description, side?: "input" | "output") => Record<string, any>} */
export function toJsonSchema(description, side = "input") {
  if (isStandard(description)) return convert(description, side);
  if (isJsonSchema(description)) return description;
  /** @type {Record<string, any>} */
  const schema = { type: "object", properties: {}, required: [] };
  for (const [name, field] of Object.entries(description)) {
    if (!isStandard(field) && !field?.schema) {
      throw new TypeError(`\`${name}\` is not a schema. Use zod, or a whole JSON Schema with \`type: "object"\`.`);
    }
    const { $defs, ...property } = isStandard(field) ? convert(field, side) : field.schema;
    schema.properties[name] = property;
    if ($defs) schema.$defs = { ...schema.$defs, ...$defs };
    if (!isOptional(field)) schema.required.push(name);
  }
  // zod drops the keys that it does not know, where schema.js refuses them.
  return Object.values(description).some(isStandard) ? schema : { ...schema, additionalProperties: false };
}

/** @type {(field: any, value: any, key: string) => Promise<Reading>} */
async function readField(field, value, key) {
  if (!isStandard(field)) {
    const mistake = value === undefined && field.optional ? undefined : findMistake(field.schema, value, key);
    return mistake ? { mistake } : { value };
  }
  const result = await field["~standard"].validate(value);
  if (!result.issues) return { value: result.value };
  const [{ path = [], message }] = result.issues;
  const steps = path.map((/** @type {any} */ step) => step?.key ?? step);
  const below = steps.map((/** @type {any} */ step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  return { mistake: { key: (key + below.join("")).replace(/^\./, ""), message } };
}

/**
 * Applies defaults and transforms. The host has checked arguments against a plain JSON Schema.
 * @type {(description: Description, value: any) => Promise<Reading>}
 */
export async function read(description, value) {
  if (isStandard(description)) return readField(description, value, "");
  if (isJsonSchema(description)) return { value };
  /** @type {Record<string, any>} */
  const fields = {};
  for (const [name, field] of Object.entries(description)) {
    const reading = await readField(field, value[name], name);
    if ("mistake" in reading) return reading;
    if (reading.value !== undefined) fields[name] = reading.value;
  }
  return { value: fields };
}

/**
 * Reads a table from creel.toml, and tells the host where a mistake is.
 * @type {(description: Description, json: string) => Promise<any>}
 */
export async function readTable(description, json) {
  if (!isStandard(description) && isJsonSchema(description)) {
    throw new TypeError("Nothing would check a table against a plain JSON Schema. Describe it with zod.");
  }
  const table = JSON.parse(json);
  const known = Object.keys(isStandard(description) ? (description.shape ?? table) : description);
  const key = Object.keys(table).find((name) => !known.includes(name));
  const unknown = key && { mistake: { key, message: `unknown key, expected one of ${JSON.stringify(known)}` } };
  const reading = unknown || (await read(description, table));
  if ("value" in reading) return reading.value;
  throw Object.assign(new Error(reading.mistake.message), { payload: reading.mistake });
}
