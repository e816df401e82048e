// Works out what each of a model's answers has used, and keeps that until Creel has it.

/**
 * @typedef {object} Answer
 * @property {string} role
 * @property {string} [provider]
 * @property {string} [model]
 * @property {string} [stopReason]
 * @property {number} [timestamp]
 * @property {unknown} [content]
 * @property {Record<Kind, number | undefined> & { cost?: { total?: number, totalOrigin?: string } }} [usage]
 * @typedef {"input" | "output" | "cacheRead" | "cacheWrite"} Kind
 * @typedef {{ model: string, tokens: number, usd?: number }} Usage
 * @typedef {() => Promise<unknown>} Report
 */

/** @type {Kind[]} */
const KINDS = ["input", "output", "cacheRead", "cacheWrite"];

const CHARACTERS_PER_TOKEN = 4;

/** Bounds what is remembered of answers and of sessions. */
const MAX_REMEMBERED = 1000;

/**
 * Each copy of the plugin that OpenClaw loads shares these.
 * @type {{ seen: Set<string>, sizes: Map<string | undefined, number>, unsent: Report[], sending?: Promise<void> }}
 */
const kept = (/** @type {any} */ (globalThis)[Symbol.for("creel.usage")] ??= {
  seen: new Set(),
  sizes: new Map(),
  unsent: [],
});

/** @param {Set<any> | Map<any, number>} all */
function trim(all) {
  if (all.size > MAX_REMEMBERED) all.delete(all.keys().next().value);
}

/** @param {unknown} value */
const estimate = (value) => Math.ceil(JSON.stringify(value ?? "").length / CHARACTERS_PER_TOKEN);

/**
 * Notes what a turn sends to the model, for a provider that reports no usage.
 * @param {string | undefined} sessionKey
 * @param {unknown} input
 */
export function noteInput(sessionKey, input) {
  kept.sizes.delete(sessionKey);
  trim(kept.sizes.set(sessionKey, estimate(input)));
}

/**
 * @param {string | undefined} sessionKey
 * @param {Answer} message
 * @returns {Usage | undefined} Nothing for a message that is not a model's, or was seen before.
 */
export function usageOf(sessionKey, { role, provider, model, stopReason, timestamp, content, usage }) {
  if (role !== "assistant" || !provider || provider === "openclaw") return undefined;
  const reported = KINDS.reduce((sum, kind) => sum + (usage?.[kind] ?? 0), 0);
  const name = `${sessionKey} ${timestamp} ${reported}`;
  if (kept.seen.has(name) || (!reported && /error|aborted/.test(stopReason ?? ""))) return undefined;
  trim(kept.seen.add(name));
  // OpenClaw gives a model whose price it does not know the price 0.
  const { total, totalOrigin } = usage?.cost ?? {};
  return {
    model: `${provider}/${model}`,
    tokens: Math.round(reported) || (kept.sizes.get(sessionKey) ?? 0) + estimate(content),
    usd: total || totalOrigin === "provider-billed" ? total : undefined,
  };
}

/**
 * Sends all that Creel does not have yet, in order. Throws if some of it is still unsent.
 * @param {Report} [report]
 */
export function sendUsage(report) {
  if (report) kept.unsent.push(report);
  const send = async () => {
    for (; kept.unsent.length > 0; kept.unsent.shift()) await kept.unsent[0]();
  };
  if (kept.unsent.length > 0) kept.sending ??= send().finally(() => (kept.sending = undefined));
  return kept.sending ?? Promise.resolve();
}
