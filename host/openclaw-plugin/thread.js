// Says which conversation a session belongs to, and who speaks in it.

/**
 * @typedef {{ agentId?: string, sessionKey?: string }} Key
 * @typedef {object} Entry
 * @property {string} [sessionId]
 * @property {number} [sessionStartedAt]
 * @property {string} [spawnedBy]
 * @property {string} [spawnedCwd]
 * @property {string} [spawnedWorkspaceDir]
 * @property {string} [chatType]
 * @property {string} [hookExternalContentSource]
 * @typedef {{ getSessionEntry(key: Key): Entry | undefined }} Sessions
 * @typedef {{ kind: string, sourceTool?: string, sourceSessionKey?: string }} Provenance
 * @typedef {Key & { trigger?: string, inputProvenance?: Provenance }} Turn
 * @typedef {{ allowFrom?: unknown[], dm?: { allowFrom?: unknown[] } }} Access
 * @typedef {Record<string, Access & { accounts?: Record<string, Access> }>} Channels
 * @typedef {{ readAllowFromStore(of: { channel: string, accountId: string }): Promise<unknown[]> }} Pairing
 */

/** Far deeper than OpenClaw lets subagents nest. It only ends a cycle. */
const MAX_DEPTH = 32;

/** The command that starts a conversation afresh is its first message. */
const RESET = /^\/(new|reset|clear)\b/i;

/**
 * @param {Sessions} sessions
 * @param {Key} key
 * @returns {Entry | undefined}
 */
export function entryOf(sessions, { agentId, sessionKey }) {
  try {
    return sessions.getSessionEntry({ agentId, sessionKey });
  } catch {
    return { chatType: "unknown" };
  }
}

/**
 * Names the session at the root of the chain of subagents, since its last reset. Only the start
 * time marks that: `/new` keeps the session's id, and a scheduled turn changes its revision.
 * @param {Sessions} sessions
 * @param {Key} key
 */
export function threadOf(sessions, key) {
  let [sessionKey, entry] = [key.sessionKey, entryOf(sessions, key)];
  for (let depth = 0; entry?.spawnedBy && depth < MAX_DEPTH; depth++) {
    const parent = entryOf(sessions, keyOf(entry.spawnedBy, key));
    // A subagent that outlives its parent's reset must not gain the clean state that follows.
    if (!parent || (parent.sessionStartedAt ?? 0) > (entry.sessionStartedAt ?? Infinity)) break;
    [sessionKey, entry] = [entry.spawnedBy, parent];
  }
  return sessionKey && `${sessionKey}@${entry?.sessionStartedAt ?? entry?.sessionId ?? ""}`;
}

/**
 * @param {string} sessionKey
 * @param {Key} near Lends its agent to a key that names none.
 */
const keyOf = (sessionKey, near) => ({
  sessionKey,
  agentId: sessionKey.match(/^agent:([^:]+):/)?.[1] ?? near.agentId,
});

/**
 * Heartbeats, schedules, webhooks and other agents also speak in the user's role.
 * @param {Sessions} sessions
 * @param {Turn} turn
 * @returns {"user" | "own" | "stranger"}
 */
export function speakerOf(sessions, turn) {
  const { trigger = "user", inputProvenance } = turn;
  const { kind = "external_user", sourceTool, sourceSessionKey } = inputProvenance ?? {};
  if (kind === "inter_session") {
    const source = sourceSessionKey && threadOf(sessions, keyOf(sourceSessionKey, turn));
    return source && source === threadOf(sessions, turn) ? "own" : "stranger";
  }
  if (kind !== "external_user") return sourceTool === "hook" ? "stranger" : "own";
  const entry = entryOf(sessions, turn);
  // Webhooks and mail run as scheduled jobs do.
  if (trigger === "cron") return !entry?.sessionId || entry.hookExternalContentSource ? "stranger" : "own";
  return ["user", "manual"].includes(trigger) && !entry?.spawnedBy ? "user" : "own";
}

/**
 * The account that a chat channel names. The gateway's own clients hold its operator's credential.
 * @param {{ channel?: string, senderId?: string }} turn
 */
export const senderOf = ({ channel, senderId }) =>
  channel && channel !== "webchat" && senderId ? `${channel}:${senderId}` : undefined;

/**
 * Whether the channel's `allowFrom` and its pairings admit this sender and nobody else.
 * @param {{ config: { current(): { channels?: Channels } }, channel: { pairing: Pairing } }} runtime
 * @param {{ channel?: string, accountId?: string, senderId?: string }} turn
 */
export async function isOnlySender(runtime, { channel, accountId = "default", senderId }) {
  if (!channel || !senderOf({ channel, senderId })) return false;
  const settings = runtime.config.current().channels?.[channel];
  const lists = [settings?.accounts?.[accountId], settings].map((it) => it?.allowFrom ?? it?.dm?.allowFrom);
  const listed = lists.find(Boolean) ?? [];
  // Without a list, WhatsApp also admits the linked number, which is in neither.
  if (channel === "whatsapp" && listed.length === 0) return false;
  const paired = await runtime.channel.pairing.readAllowFromStore({ channel, accountId });
  const prefix = new RegExp(`^(${channel}|tg|user):`);
  const idOf = (/** @type {unknown} */ entry) => String(entry).trim().toLowerCase().replace(prefix, "");
  const admitted = [...listed, ...paired];
  return admitted.length > 0 && admitted.every((entry) => idOf(entry) === idOf(senderId));
}

/**
 * @param {Sessions} sessions
 * @param {Key} key
 * @param {{ role: string, content: unknown }[]} history The messages before this turn's.
 */
export const isNewThread = (sessions, key, history) =>
  history.every(({ role, content }) => role === "user" && RESET.test(String(content))) &&
  !entryOf(sessions, key)?.spawnedBy;
