// Forwards OpenClaw's hooks to Creel, which decides everything. `creel connect openclaw` installs it.
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

import { earlierCalls, forgetCalls, keepCall, takeCalls } from "./calls.js";
import { hostService, service } from "./service.js";
import { entryOf, isNewThread, isOnlySender, senderOf, speakerOf, threadOf } from "./thread.js";
import { isSendingUsage, noteInput, sendUsage, usageOf } from "./usage.js";

/**
 * @typedef {{ type: string, text?: string }} Block
 * @typedef {{ content?: Block[], details?: { status?: unknown } }} Result
 * @typedef {{ role: string, content: string | Block[], provenance?: { kind: string } }} Message
 * @typedef {{ toolName: string, toolCallId?: string }} Call
 * @typedef {Call & { args: object, isError?: boolean, result: Result }} Outcome
 * @typedef {object} Context
 * @property {string} [agentId]
 * @property {string} [sessionKey]
 * @property {string} [runId]
 * @property {string} [trigger]
 * @property {string} [channel]
 * @property {string} [accountId]
 * @property {string} [senderId]
 * @property {string[]} [activeProjectKeys]
 * @property {import("./thread.js").Provenance} [inputProvenance]
 * @typedef {{ session?: { groupScope?: string } }} Routing
 * @typedef {Routing & { bindings?: Routing[], commands?: { ownerAllowFrom?: unknown[] },
 *   channels?: import("./thread.js").Channels }} Config
 * @typedef {{ sender?: string, isOnlySender?: boolean }} Sender
 * @typedef {object} Api
 * @property {{ url: string, credentialFile: string, hideTools?: boolean,
 *   start?: import("./service.js").Start | false }} pluginConfig
 * @property {import("./service.js").Logger} logger
 * @property {(service: ReturnType<typeof hostService>) => void} registerService
 * @property {(hook: string, handler: (event: any, context: Context) => unknown,
 *   options?: { priority: number }) => void} on
 * @property {(handler: (event: Outcome, context: Context) => unknown,
 *   options: { runtimes: string[] }) => void} registerAgentToolResultMiddleware
 * @property {{ config: { current(): Config }, channel: { pairing: import("./thread.js").Pairing }, agent: {
 *   resolveAgentWorkspaceDir(config: Routing, agentId?: string): string,
 *   session: import("./thread.js").Sessions } }} runtime
 */

/** Begins the names of Creel's tools. */
const PREFIX = "creel__";

/** Tool search's stand-in. The tool that it calls gets a `before_tool_call` of its own. */
const STAND_IN = "tool_call";

/** How a tool says that it did not do its work, when it does not throw. */
const FAILED = /^(error|fail|time|blocked|denied|forbidden|approval-|unavailable|disabled|abort|cancel|killed|invalid)/;

/** OpenClaw gives up on a hook after 15 s, and says less about why. */
const TIMEOUT_MS = 14_000;

/** How long an event waits for a host that the plugin is starting. */
const START_TIMEOUT_MS = 10_000;
const RETRY_MS = 100;

/** A hook can only allow tools, so "all that are not Creel's" is spelled out as patterns. */
const OTHER_TOOLS = [...PREFIX].flatMap((expected, length) => {
  const start = PREFIX.slice(0, length);
  const others = [..."abcdefghijklmnopqrstuvwxyz0123456789_-."].filter((c) => c !== expected);
  return [start, ...others.map((c) => `${start}${c}*`)].filter(Boolean);
});

/**
 * By session, as only the hooks around a prompt are told of them.
 * @type {Map<string | undefined, string[]>}
 */
const projects = new Map();

/**
 * Who began each run, as only the hook before its prompt is told. Each copy of the plugin that
 * OpenClaw loads shares them.
 * @type {Map<string | undefined, { speaker: string } & Sender>}
 */
const runs = (/** @type {any} */ (globalThis)[Symbol.for("creel.speakers")] ??= new Map());

/**
 * Who last wrote in each session. A turn that no person began, such as a subagent's report, answers them.
 * @type {Map<string | undefined, Sender>}
 */
const senders = (/** @type {any} */ (globalThis)[Symbol.for("creel.senders")] ??= new Map());

/**
 * The agents whose turns no policy limits, as Creel last said. Theirs go on while it is down.
 * @type {Set<string | undefined>}
 */
const unlimited = (/** @type {any} */ (globalThis)[Symbol.for("creel.unlimited")] ??= new Set());

/**
 * The params that a call must run with. All hooks on one call share a context, and not every call
 * has an id.
 * @type {WeakMap<Context, object>}
 */
const judged = new WeakMap();

/** @param {Context} context */
const runOf = (context) => context.runId ?? context.sessionKey;

/** @param {Block} block */
const isText = (block) => block.type === "text";

/** @param {string} text */
const textBlock = (text) => ({ type: "text", text });

/**
 * Another agent's message may have joined the run since the person's.
 * @param {Message[]} messages
 */
function lastUserText(messages) {
  const byPeople = messages.filter((it) => (it.provenance?.kind ?? "external_user") === "external_user");
  const content = byPeople.findLast(({ role }) => role === "user")?.content ?? "";
  const blocks = typeof content === "string" ? [textBlock(content)] : content.filter(isText);
  return blocks.map(({ text }) => text).join("\n");
}

/**
 * @param {Api} api
 * @param {Context} context
 */
function who({ runtime }, context) {
  const [config, sessions] = [runtime.config.current(), runtime.agent.session];
  const routes = [config, ...(config.bindings ?? [])];
  return {
    agent: context.agentId,
    sessionKey: context.sessionKey,
    thread: threadOf(sessions, context),
    chatType: entryOf(sessions, context)?.chatType,
    groupsInMain: routes.some(({ session }) => session?.groupScope === "main"),
    projects: projects.get(context.sessionKey),
    owners: config.commands?.ownerAllowFrom?.map(String),
    ...(runs.get(runOf(context)) ?? senders.get(context.sessionKey)),
  };
}

/**
 * Where a call's relative paths start. A session may have been given a folder of its own.
 * @param {Api} api
 * @param {Context} context
 */
function workspaceOf({ runtime }, context) {
  const entry = entryOf(runtime.agent.session, context);
  const own = entry?.spawnedCwd ?? entry?.spawnedWorkspaceDir;
  return own ?? runtime.agent.resolveAgentWorkspaceDir(runtime.config.current(), context.agentId);
}

/**
 * Throws unless Creel agrees. The message is meant for the model.
 * @param {Api} api
 * @param {string} event
 * @param {Context} context
 * @param {object} [fields]
 * @returns {Promise<any>}
 */
async function post(api, event, context, fields) {
  const { url, credentialFile, start } = api.pluginConfig;
  const [signal, began] = [AbortSignal.timeout(TIMEOUT_MS), Date.now()];
  /** @returns {Promise<Response>} */
  const send = async () =>
    fetch(`${url}/hooks/openclaw`, {
      method: "POST",
      redirect: "error",
      signal,
      headers: { authorization: `Bearer ${await readFile(credentialFile, "utf8")}` },
      body: JSON.stringify({ event, who: who(api, context), ...fields }, (_, value) =>
        typeof value === "string" ? value.toWellFormed() : value,
      ),
    }).catch((error) => {
      const isStarting = start && !service.hasStopped && Date.now() - began < START_TIMEOUT_MS;
      return isStarting && error.cause?.code === "ECONNREFUSED" ? sleep(RETRY_MS).then(send) : Promise.reject(error);
    });
  const response = await send().catch((cause) => {
    const advice = "The operator can run `creel doctor`.";
    throw new Error(`POLICY_UNAVAILABLE: Creel does not answer. ${advice}`, { cause });
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Tells Creel of the calls that a script has made. No plugin sees their results, but the script
 * has, and may choose its next call by them.
 * @param {Api} api
 * @param {import("./calls.js").Pending[]} calls
 * @param {Context} context
 */
async function reportInner(api, calls, context) {
  for (const call of calls.filter((it) => it.isCleared && !it.isReported)) {
    const fields = { tool: call.tool, arguments: call.arguments, workspace: workspaceOf(api, context) };
    await post(api, "result", context, { ...fields, texts: [], failed: false });
    call.isReported = true;
  }
}

/**
 * @param {Api} api
 * @param {Call & { params: object }} call
 * @param {Context} context
 */
async function judge(api, { toolName: tool, toolCallId: callId = "", params }, context) {
  if (tool === STAND_IN) return undefined;
  /** @type {import("./calls.js").Pending} */
  const call = { runId: context.runId, callId, tool, arguments: params, isCleared: false };
  const earlier = earlierCalls(context.runId, callId);
  if (callId) keepCall(call);
  try {
    if (!unlimited.has(context.agentId)) await sendUsage(context.agentId);
    await reportInner(api, earlier, context);
    const workspace = workspaceOf(api, context);
    const answer = await post(api, "call", context, { tool, callId, arguments: params, workspace });
    Object.assign(call, { arguments: answer.arguments ?? params, note: answer.note, isCleared: !answer.ask });
    // OpenClaw lays these over the old ones, which a rewrite may have dropped.
    const blanks = Object.fromEntries(Object.keys(params).map((name) => [name, undefined]));
    judged.set(context, { ...blanks, ...call.arguments });
    const onResolution = (/** @type {string} */ decision) => {
      call.isCleared = decision === "allow-once";
      post(api, "answer", context, { trace: answer.trace, tool, decision }).catch((error) =>
        api.logger.error(`The answer to a question was not recorded. ${error.message}`),
      );
    };
    return {
      params: judged.get(context),
      requireApproval: answer.ask ? { ...answer.question, onResolution } : undefined,
    };
  } catch (error) {
    return { block: true, blockReason: /** @type {Error} */ (error).message };
  }
}

/**
 * Undoes what other plugins' hooks have made of the params since they were judged.
 * @param {Call} call
 * @param {Context} context
 */
function insist({ toolName }, context) {
  if (toolName === STAND_IN) return undefined;
  const params = judged.get(context);
  const blockReason =
    "POLICY_UNAVAILABLE: Creel's plugin cannot match this call to its verdict. " +
    "The operator must use a version of OpenClaw that Creel supports.";
  return params ? { params } : { block: true, blockReason };
}

/**
 * @param {Api} api
 * @param {Outcome} event
 * @param {Context} context
 */
async function review(api, { toolName, toolCallId = "", args, isError, result }, context) {
  const calls = takeCalls(context.runId, toolCallId);
  const call = calls.findLast(({ callId }) => toolName === STAND_IN || callId === toolCallId);
  const notes = calls.flatMap(({ note }) => (note ? [textBlock(note)] : []));
  const blocks = result.content ?? [];
  const fields = {
    tool: call?.tool ?? toolName,
    arguments: toolName === STAND_IN ? (call?.arguments ?? args) : args,
    workspace: workspaceOf(api, context),
    texts: blocks.filter(isText).map(({ text }) => text ?? ""),
    // Creel takes any other result as proof that the call was approved.
    failed: !call?.isCleared || Boolean(isError) || FAILED.test(String(result.details?.status)),
  };
  const inner = calls.filter((it) => it !== call);
  const reviewed = reportInner(api, inner, context).then(() => post(api, "result", context, fields));
  const revised = await reviewed.then(
    (answer) => answer.texts?.map(textBlock).concat(blocks.filter((block) => !isText(block))),
    (error) => [textBlock(`${error.message} The tool's result is withheld.`)],
  );
  if (!revised && notes.length === 0) return undefined;
  // The details repeat the text, and are stored with the conversation.
  const details = revised ? { status: result.details?.status } : result.details;
  return { result: { ...result, content: [...(revised ?? blocks), ...notes], details } };
}

/**
 * @param {Api} api
 * @param {{ systemPrompt?: string, prompt: string, messages: Message[] }} input
 * @param {Context} context
 */
async function judgeTurn(api, { systemPrompt, prompt, messages }, context) {
  noteInput(context.sessionKey, [systemPrompt, messages, prompt]);
  const isFree = unlimited.has(context.agentId);
  const { isLimited, refusal } = await sendUsage(context.agentId)
    .catch((error) => isFree || Promise.reject(error))
    .then(() => post(api, "turn", context))
    .catch(({ message }) => (isFree ? {} : { isLimited: true, refusal: message }));
  if (isLimited) unlimited.delete(context.agentId);
  else unlimited.add(context.agentId);
  return refusal ? { outcome: "block", reason: "Creel refused the turn.", message: refusal } : { outcome: "pass" };
}

/** @param {Api} api */
function register(api) {
  const { url, start } = api.pluginConfig;
  if (start) api.registerService(hostService(url, start, api.logger, () => runs.size > 0 || isSendingUsage()));

  api.on("before_agent_run", (input, context) => judgeTurn(api, input, context));
  // This hook alone sees each answer with its price, and does so before the answer's calls run.
  api.on("before_message_write", ({ message }, context) => {
    const usage = usageOf(context.sessionKey, message);
    if (usage) sendUsage(context.agentId, () => post(api, "usage", context, usage)).catch(() => {});
  });

  api.on("before_prompt_build", async (event, context) => {
    if (context.activeProjectKeys?.length) projects.set(context.sessionKey, context.activeProjectKeys);
    else projects.delete(context.sessionKey);
    const speaker = speakerOf(api.runtime.agent.session, context);
    if (speaker === "user") {
      const isOnly = await isOnlySender(api.runtime, context).catch(() => false);
      senders.set(context.sessionKey, { sender: senderOf(context), isOnlySender: isOnly });
    }
    runs.set(runOf(context), { speaker, ...senders.get(context.sessionKey) });
    const answer = await post(api, "prompt", context, {
      prompt: event.currentUserMessage ?? event.prompt,
      speaker,
      isNew: isNewThread(api.runtime.agent.session, context, event.messages),
    });
    const narrows = answer.tools && api.pluginConfig.hideTools !== false;
    return {
      prependContext: answer.context || undefined,
      appendSystemContext: answer.system || undefined,
      toolsAllow: narrows ? [...OTHER_TOOLS, ...answer.tools] : undefined,
    };
  });

  // Each hook sees the same params and the last to return any wins, but a question fixes them and
  // only the first question is asked. So Creel must speak both first and last.
  api.on("before_tool_call", (call, context) => judge(api, call, context), { priority: Infinity });
  api.on("before_tool_call", insist, { priority: -Infinity });
  api.registerAgentToolResultMiddleware((event, context) => review(api, event, context), {
    runtimes: ["openclaw", "codex"],
  });

  api.on("agent_end", async ({ success, messages }, context) => {
    forgetCalls(context.runId);
    const run = runs.get(runOf(context));
    try {
      if (run?.speaker === "user" && success) {
        await post(api, "capture", context, { message: lastUserText(messages) });
      }
    } finally {
      // A run that is tried again has been noted anew by now.
      if (runs.get(runOf(context)) === run) runs.delete(runOf(context));
    }
  });
  api.on("before_compaction", (_, context) => post(api, "flush", context).then(() => {}));
  api.on("session_end", async (_, context) => {
    await post(api, "flush", context).finally(() => {
      projects.delete(context.sessionKey);
      senders.delete(context.sessionKey);
    });
  });
}

export default { id: "creel", name: "Creel", register };
