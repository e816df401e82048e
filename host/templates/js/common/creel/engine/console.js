// `console`, which writes to Creel's log.
import { log } from "creel:plugin/context@VERSION";

import { withOwnFrames } from "./program.js";

/** @type {(value: unknown) => string} */
function show(value) {
  if (value instanceof Error) return `${value}\n${value.stack}${value.cause ? `\nCaused by ${show(value.cause)}` : ""}`;
  if (typeof value !== "object") return String(value);
  try {
    return JSON.stringify(value, (_, it) => (it instanceof Map || it instanceof Set ? [...it] : typeof it === "bigint" ? String(it) : it));
  } catch {
    return "(an object that holds itself)";
  }
}

/** @type {(values: unknown[]) => string} */
function format([first = "", ...rest]) {
  const start = typeof first === "string" ? first.replace(/%[sdifoOj]/g, (mark) => (rest.length ? show(rest.shift()) : mark)) : show(first);
  return withOwnFrames([start, ...rest.map(show)].join(" ")).toWellFormed();
}

/** @type {(...values: unknown[]) => void} */
const print = (...values) => log("info", format(values));

// A server on stdio prints its ordinary news with `console.error`, so no line gets a level.
const NAMES = "log info debug warn error trace dir table group groupEnd time timeEnd".split(" ");
export const console = {
  ...Object.fromEntries(NAMES.map((name) => [name, print])),
  assert: (/** @type {unknown} */ holds, /** @type {unknown[]} */ ...values) => holds || print("Assertion failed", ...values),
};
