// Remembers each call until its result comes by, as OpenClaw's result says little about the call.

/**
 * @typedef {object} Pending
 * @property {string} [runId]
 * @property {string} callId
 * @property {string} tool
 * @property {object} arguments
 * @property {boolean} isCleared Whether Creel, and the person if one was asked, let it run.
 * @property {boolean} [isReported]
 * @property {string} [note] What the model must be told of a rewrite.
 */

/** Some calls have no result that a plugin sees, so the oldest make way. */
const MAX_PENDING = 1000;

/** Tool search makes calls on behalf of the model's, whose id it tidies and builds into theirs. */
const INNER_ID = /^tool_search_code:(.*):[^:]+:\d+$/;

/**
 * OpenClaw loads a plugin several times, and shows a call to one copy and its result to another.
 * @type {Set<Pending>}
 */
const pending = (/** @type {any} */ (globalThis)[Symbol.for("creel.calls")] ??= new Set());

/** @param {string} callId */
const outerOf = (callId) => callId.match(INNER_ID)?.[1];

/** @param {Pending} call */
export function keepCall(call) {
  pending.add(call);
  if (pending.size > MAX_PENDING) pending.delete([...pending][0]);
}

/**
 * The calls that the same script made before this one.
 * @param {string | undefined} runId
 * @param {string} callId
 */
export function earlierCalls(runId, callId) {
  const outer = outerOf(callId);
  return [...pending].filter((it) => outer && it.runId === runId && outerOf(it.callId) === outer);
}

/**
 * The model's call, and those made on its behalf.
 * @param {string | undefined} runId
 * @param {string} callId
 */
export function takeCalls(runId, callId) {
  const tidied = callId.trim().replace(/[^\w.:-]+/g, "_").slice(0, 120);
  const isPart = (/** @type {string} */ id) => id === callId || outerOf(id) === tidied;
  const taken = [...pending].filter((it) => it.runId === runId && isPart(it.callId));
  for (const call of taken) pending.delete(call);
  return taken;
}

/**
 * A call that was blocked has no result.
 * @param {string | undefined} runId
 */
export function forgetCalls(runId) {
  for (const call of pending) if (call.runId === runId) pending.delete(call);
}
