// The parts of wit/types.wit that every role uses.

const CODES = /** @type {const} */ ([
  "tool-not-allowed",
  "param-invalid",
  "device-out-of-scope",
  "quota-exceeded",
  "rate-limited",
  "policy-denied",
  "approval-required",
  "policy-unavailable",
  "audit-unavailable",
  "capability-denied",
  "limit-exceeded",
  "component-failed",
  "pairing-required",
  "gateway-unavailable",
  "gateway-error",
  "outcome-unknown",
  "conflict",
  "unavailable",
]);
const RETRIES = /** @type {const} */ (["never", "later", "check-first"]);

/** @typedef {(typeof CODES)[number]} Code */
/** @typedef {(typeof RETRIES)[number]} Retry */
/** @typedef {"read" | "write" | "destructive"} Effect */

/**
 * @typedef {{ tag: "gateway" | "gateway-events" | "http" | "env", val: string }
 *   | { tag: "dir" | "sql", val: { name: string, writable: boolean } }
 *   | { tag: "gateway-raw" | "gateway-admin" | "counters" }} Capability
 */

/** Throw it to fail a call. The message gives the cause and the next step. */
export class Failure extends Error {
  name = "Failure";

  /**
   * @param {string} message
   * @param {Code} code
   * @param {Retry} retry
   */
  constructor(message, code = "param-invalid", retry = "never") {
    super(message);
    /** What the host is handed. */
    this.payload = { code: oneOf(CODES, code, "param-invalid"), message: this.message, retry: oneOf(RETRIES, retry, "never") };
  }
}

/**
 * A misspelt code must not cost the caller the message.
 * @template {string} T
 * @param {readonly T[]} known
 * @param {T} given
 * @param {T} otherwise
 */
function oneOf(known, given, otherwise) {
  if (known.includes(given)) return given;
  console.warn(new TypeError(`A Failure got \`${given}\`, and has \`${otherwise}\` instead. Use one of: ${known.join(", ")}.`));
  return otherwise;
}

/**
 * Refuses a misspelt key, which would otherwise do nothing.
 * @param {string} what
 * @param {object} given
 * @param {string[]} known
 */
export function checkKeys(what, given, known) {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`${what} has the unknown key \`${unknown}\`. It takes: ${known.join(", ")}.`);
}
