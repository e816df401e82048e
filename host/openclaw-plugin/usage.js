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
 * @typedef {{ unsent: Report[], sending?: Promise<void> }} Queue
 */

/** @type {Kind[]} */
const KINDS = ["input", "output", "cacheRead", "cacheWrite"];

const CHARACTERS_PER_TOKEN = 4;

/** Bounds what is remembered of answers, of sessions and of unsent usage. */
const MAX_REMEMBERED = 1000;

/**
 * Each copy of the plugin that OpenClaw loads shares these.
 * @type {{ seen: Set<string>, sizes: Map<string | undefined, number>, queues: Map<string | undefined, Queue> }}
 */
const kept = (/** @type {any} */ (globalThis)[Symbol.for("creel.usage")] ??= {
  seen: new Set(),
  sizes: new Map(),
  queues: new Map(),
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
 * Sends what Creel does not have yet of one agent's usage, in order. Throws if some is still unsent.
 * @param {string | undefined} agent
 * @param {Report} [report]
 */
export function sendUsage(agent, report) {
  const queue = kept.queues.get(agent) ?? { unsent: [] };
  kept.queues.set(agent, queue);
  // An agent with a budget is stopped long before it has this many.
  if (report && queue.unsent.length < MAX_REMEMBERED) queue.unsent.push(report);
  const send = async () => {
    for (; queue.unsent.length > 0; queue.unsent.shift()) await queue.unsent[0]();
  };
  if (queue.unsent.length > 0) queue.sending ??= send().finally(() => (queue.sending = undefined));
  return queue.sending ?? Promise.resolve();
}

export const isSendingUsage = () => [...kept.queues.values()].some(({ sending }) => sending);
