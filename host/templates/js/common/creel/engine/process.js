// The part of Node's `process` that a server uses as it starts.
import { getEnvironment } from "wasi:cli/environment@0.2.0";

/** What a key's variable holds. The host adds the key itself, outside the component. */
export const STAND_IN = "key-that-creel-adds-to-the-request";

/** @type {Set<string>} The variables that the program has looked for in vain. */
export const missedVariables = new Set();

/** @type {Record<string, string>} */
const variables = {};

export class Exit extends Error {}

/**
 * @param {Record<string, unknown>} config
 * @param {string[]} keys
 */
export function setVariables(config, keys) {
  const settings = Object.entries(config).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  Object.assign(variables, Object.fromEntries([...getEnvironment(), ...settings, ...keys.map((name) => [name, STAND_IN])]));
}

/** No signal and no event ever comes. */
const ignore = () => process;
const output = { write: (/** @type {unknown} */ text) => (console.log(String(text).replace(/\n$/, "")), true), on: ignore };

/** @type {Record<string, unknown>} */
export const process = {
  env: new Proxy(variables, {
    get(target, name) {
      if (typeof name === "string" && !(name in target)) missedVariables.add(name);
      return Reflect.get(target, name);
    },
  }),
  argv: ["creel", "/main"],
  platform: "wasi",
  version: "",
  versions: {},
  stdin: { on: ignore, resume: ignore },
  stdout: output,
  stderr: output,
  on: ignore,
  once: ignore,
  cwd: () => "/",
  nextTick: (/** @type {Function} */ run, /** @type {unknown[]} */ ...args) => queueMicrotask(() => run(...args)),
  exit(status = 0) {
    throw new Exit(`The program called process.exit(${status}).`);
  },
};
