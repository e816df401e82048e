// What the plugin tells Creel of a real OpenClaw's conversations. A recorder stands in for Creel.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";

import { isOnlySender } from "../../host/openclaw-plugin/thread.js";
import { holds } from "./creel.js";
import { ROOT, startGateway, until } from "./gateway.js";
import { connectPeer } from "./peer.js";
import { newSession, personAt } from "./person.js";

const HOOK_TOKEN = randomUUID();

const events = [];
const recorder = createServer(async (request, response) => {
  const event = await json(request);
  events.push(event);
  const path = event.event === "call" && event.arguments.path;
  if (path === "denied.txt") return response.writeHead(403).end("POLICY_DENIED");
  const question = { ask: "Why?", question: { title: "read", description: "Why?" } };
  response.end(JSON.stringify(path === "asked.txt" ? question : {}));
});
await once(recorder.listen(0, "127.0.0.1"), "listening");

function prepare(path) {
  const config = JSON.parse(readFileSync(path, "utf8"));
  const [plugin, credentialFile] = ["plugin", "credential"].map((name) => join(dirname(path), name));
  const { workspace } = config.agents.defaults;
  cpSync(join(ROOT, "host/openclaw-plugin"), plugin, { recursive: true });
  writeFileSync(credentialFile, "unused");
  mkdirSync(workspace);
  for (const name of ["plain", "asked"]) writeFileSync(join(workspace, `${name}.txt`), name);
  const creel = {
    enabled: true,
    hooks: { allowConversationAccess: true },
    config: { url: `http://127.0.0.1:${recorder.address().port}`, credentialFile },
  };
  config.plugins = { allow: ["creel"], load: { paths: [plugin] }, slots: { memory: "none" }, entries: { creel } };
  config.agents.defaults.skipBootstrap = true;
  config.agents.defaults.subagents = { maxSpawnDepth: 2 };
  config.agents.defaults.compaction = { mode: "default", keepRecentTokens: 1 };
  config.hooks = { enabled: true, token: HOOK_TOKEN };
  config.tools = { toolSearch: false };
  writeFileSync(path, JSON.stringify(config));
}

const gateway = await startGateway({ prepare });
after(() => [recorder.close().closeAllConnections(), gateway.stop()]);
const { plan, chat } = personAt(gateway);

async function rpc(method, params) {
  const peer = await connectPeer(gateway);
  return peer.request(method, params).finally(peer.close);
}

const promptWith = (words) =>
  until(`the prompt "${words}"`, () => events.find((it) => it.event === "prompt" && it.prompt.includes(words)));

/** The prompt event of one more turn. */
async function say(session, calls, options) {
  const words = randomUUID();
  await chat(session, words, calls, options);
  return promptWith(words);
}

/** The result events of one turn. */
async function resultsOf(calls, decision) {
  const session = newSession("main");
  await say(session, calls, { decision });
  return events.filter(({ event, who }) => event === "result" && who.sessionKey === session);
}

test("a thread outlasts turns, compaction and a restart, and ends with /new", async () => {
  const sessionKey = newSession("main");
  const first = await say(sessionKey);
  holds(first, { speaker: "user", isNew: true });
  const same = { speaker: "user", isNew: false, who: { thread: first.who.thread } };
  holds(await say(sessionKey), same);
  holds(await rpc("sessions.compact", { key: sessionKey }), { compacted: true });
  holds(await say(sessionKey), same);
  await gateway.restart();
  holds(await say(sessionKey), same);

  const { runId } = await rpc("chat.send", { sessionKey, message: "/new", idempotencyKey: randomUUID() });
  await rpc("agent.wait", { runId });
  const renewed = await say(sessionKey);
  assert.notEqual(renewed.who.thread, first.who.thread);
  assert.ok(renewed.isNew);

  await rpc("sessions.reset", { key: sessionKey });
  const reset = await say(sessionKey);
  assert.notEqual(reset.who.thread, renewed.who.thread);
  assert.ok(reset.isNew);
});

test("subagents at any depth share the thread, and neither task nor report is the user's", async () => {
  const [session, inner] = [newSession("main"), plan()];
  const outer = plan(["sessions_spawn", { task: inner.mark, cleanup: "delete" }]);
  const { who } = await say(session, [["sessions_spawn", { task: outer.mark }]], { waitFor: [outer, inner] });
  const own = { speaker: "own", isNew: false, who: { thread: who.thread } };
  for (const { mark } of [outer, inner]) holds(await promptWith(mark), own);
  const prompts = () => events.filter((it) => it.event === "prompt" && it.who.sessionKey === session);
  holds(await until("the report", () => prompts()[1]), own);
});

test("a subagent's paths start in the folder that it was given", async () => {
  const [cwd, child] = [join(gateway.state, "workspace/inner"), plan(["read", { path: "inner.txt" }])];
  mkdirSync(cwd);
  writeFileSync(join(cwd, "inner.txt"), "inside");
  await say(newSession("main"), [["sessions_spawn", { task: child.mark, cwd }]], { waitFor: [child] });
  assert.deepEqual(child.results, ["inside"]);
  assert.equal(events.find((it) => it.arguments?.path === "inner.txt").workspace, cwd);
});

test("another conversation's agent and a webhook are strangers", async () => {
  const [other, message, hooked] = [newSession("main"), randomUUID(), randomUUID()];
  const { who } = await say(other);
  await say(newSession("main"), [["sessions_send", { sessionKey: other, message, timeoutSeconds: 0 }]]);
  holds(await promptWith(message), { speaker: "stranger", who: { thread: who.thread } });

  await fetch(`${gateway.url.replace("ws", "http")}/hooks/agent`, {
    method: "POST",
    headers: { authorization: `Bearer ${HOOK_TOKEN}`, "content-type": "application/json" },
    body: JSON.stringify({ message: hooked, deliver: false }),
  });
  holds(await promptWith(hooked), { speaker: "stranger" });
  await say(other);
  assert.ok(events.some((it) => it.event === "capture" && it.who.sessionKey === other));
  assert.ok(!events.some((it) => it.event === "capture" && it.message.includes(message)));
});

test("a schedule speaks for the agent, and keeps the thread of the session that it runs in", async () => {
  const session = newSession("main");
  const { who } = await say(session);
  for (const [sessionTarget, expected] of [
    ["isolated", { isNew: true }],
    [`session:${session}`, { isNew: false, who: { thread: who.thread } }],
  ]) {
    const payload = { kind: "agentTurn", message: randomUUID() };
    const schedule = { kind: "every", everyMs: 86_400_000 };
    const job = { name: "job", schedule, sessionTarget, wakeMode: "now", payload, delivery: { mode: "none" } };
    await rpc("cron.run", { id: (await rpc("cron.add", job)).id, mode: "force" });
    holds(await promptWith(payload.message), { speaker: "own", ...expected });
  }
});

const READS = ["plain.txt", "absent.txt", "denied.txt", "asked.txt"].map((path) => ({ path }));

async function checkResults(wrap, reported) {
  const refused = await resultsOf(READS.map(wrap), "deny");
  assert.deepEqual(
    refused.map((it) => [it.tool, it.arguments, it.failed]),
    READS.slice(0, reported).map((args) => ["read", args, args.path !== "plain.txt"]),
  );
  assert.equal(refused[0].workspace, join(gateway.state, "workspace"));
  holds(await resultsOf([wrap({ path: "asked.txt" })], "allow-once"), [{ failed: false }]);
}

/** By a restart, as a reload ends at no known time and drops the turn that it meets. */
function setToolSearch(toolSearch) {
  return gateway.restart(() => gateway.writeConfig({ ...gateway.config(), tools: { toolSearch } }));
}

test("a result has its call's arguments, and a call that was denied or refused has none", () =>
  checkResults((args) => ["read", args], 2));

test("behind tool search, the result is the inner tool's, and a denial or refusal has failed", async () => {
  await setToolSearch({ mode: "tools" });
  await checkResults((args) => ["tool_call", { id: "read", args }], READS.length);
});

test("each call of a script is reported before its next is judged", async () => {
  await setToolSearch({ mode: "code" });
  const session = newSession("main");
  const code = `await openclaw.tools.call("read", { path: "plain.txt" });
    return await openclaw.tools.call("ls", { path: "." });`;
  await say(session, [["tool_search_code", { code }]]);
  const told = events.filter((it) => it.tool && it.who.sessionKey === session);
  assert.deepEqual(
    told.map((it) => `${it.event} ${it.tool}`),
    ["call tool_search_code", "call read", "result read", "call ls", "result ls", "result tool_search_code"],
  );
});

test("a sender is the only one if the channel's list and its pairings admit nobody else", async () => {
  for (const [telegram, paired, expected] of [
    [{ allowFrom: [7] }, [], true],
    [{ allowFrom: ["tg:7"] }, ["7"], true],
    [{}, ["7"], true],
    [{}, [], false],
    [{ allowFrom: ["*"] }, ["7"], false],
    [{ allowFrom: ["7"] }, ["8"], false],
    [{ allowFrom: ["7"], accounts: { default: { allowFrom: ["7", "8"] } } }, [], false],
  ]) {
    const config = { current: () => ({ channels: { telegram } }) };
    const channel = { pairing: { readAllowFromStore: async () => paired } };
    const isOnly = await isOnlySender({ config, channel }, { channel: "telegram", senderId: "7" });
    assert.equal(isOnly, expected, JSON.stringify([telegram, paired]));
  }
  const runtime = { config: { current: () => ({}) }, channel: { pairing: { readAllowFromStore: async () => ["7"] } } };
  assert.equal(await isOnlySender(runtime, { channel: "whatsapp", senderId: "7" }), false);
});
