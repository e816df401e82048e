// Holds what the model must be told of a rewritten call, until that call's result comes by.

/** Some calls have no result that a plugin sees, so the oldest notes make way. */
const MAX_NOTES = 1000;

/**
 * OpenClaw loads a plugin several times, and shows a call to one copy and its result to another.
 * @type {Set<{ runId?: string, callId: string, text: string }>}
 */
const notes = (/** @type {any} */ (globalThis)[Symbol.for("creel.notes")] ??= new Set());

/**
 * Tool search makes calls on behalf of the model's, whose id it tidies and builds into theirs.
 * @param {string} callId
 * @param {string} outerId
 */
function isPartOf(callId, outerId) {
  const tidied = outerId.trim().replace(/[^\w.:-]+/g, "_").slice(0, 120);
  return callId === outerId || callId.startsWith(`tool_search_code:${tidied}:`);
}

/**
 * @param {string | undefined} runId
 * @param {string} callId
 * @param {string} text
 */
export function keepNote(runId, callId, text) {
  notes.add({ runId, callId, text });
  if (notes.size > MAX_NOTES) notes.delete([...notes][0]);
}

/**
 * @param {string | undefined} runId
 * @param {string} callId
 */
export function takeNotes(runId, callId) {
  const taken = [...notes].filter((note) => note.runId === runId && isPartOf(note.callId, callId));
  for (const note of taken) notes.delete(note);
  return taken.map(({ text }) => text);
}
