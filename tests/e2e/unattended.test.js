// Agents on a real gateway whose plugin runs Creel, with nobody at a terminal.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { startAgents } from "./agent.js";
import { openConsole } from "./console.js";
import { BINARY, holds, pluck } from "./creel.js";
import { until } from "./gateway.js";
import { connectPeer } from "./peer.js";
import { creel } from "./replica.js";

/** Not one of the dashboard's, for which OpenClaw asks the model for a title beside the turn. */
const newSession = (agent) => `agent:${agent}:explicit:${randomUUID()}`;

const toml = `
  agents = { ann = "helper", bob = "spender", cy = "spender" }
  policy.defaults.rules = [{ tools = ["openclaw_cron_status", "agent/write"], action = "ask" }]
  profiles.helper.tools = ["openclaw_cron_list", "openclaw_cron_status", "openclaw_call"]
  profiles.spender = { tools = ["openclaw_cron_list"], policy.budget = { usd = 0.5 } }`;

const world = await startAgents({
  toml,
  unattended: true,
  agents: { ann: {}, bob: {}, cy: { model: "scripted/unpriced" } },
  edit({ models: { providers: { scripted } } }) {
    const [model] = scripted.models;
    // In dollars for a million tokens, so that an answer costs $0.12.
    const cost = { input: 100, output: 200, cacheRead: 0, cacheWrite: 0 };
    scripted.models = [{ ...model, cost }, { ...model, id: "unpriced" }];
  },
});
after(world.stop);
const { gateway, env, call, turn } = world;
gateway.outside.model.usage = { prompt_tokens: 1000, completion_tokens: 100, total_tokens: 1100 };
assert.equal(spawnSync(BINARY, ["login", gateway.url], { env, input: gateway.token }).status, 0);

/** The host that the plugin has started. */
function hostId() {
  const port = `--http-port=${new URL(world.url).port}\0`;
  const isHost = (id) => {
    try {
      return readFileSync(`/proc/${id}/cmdline`, "utf8").includes(port);
    } catch {
      return false;
    }
  };
  return Number(readdirSync("/proc").find((id) => /^\d+$/.test(id) && isHost(id))) || undefined;
}

/** What a person in the conversation is shown of one turn. */
async function chat(sessionKey, message) {
  const peer = await connectPeer(gateway);
  const events = [];
  peer.frames.on("chat", ({ payload }) => events.push(payload));
  await peer.request("chat.send", { sessionKey, message, idempotencyKey: randomUUID() });
  const last = await until("the turn's end", () => events.find(({ state }) => state !== "delta" && state !== "status"));
  peer.close();
  return JSON.stringify(last);
}

/** An operator's phone, which is told of each question. */
async function phone(t) {
  const peer = await connectPeer(gateway, { caps: ["approvals"] });
  t.after(peer.close);
  const next = async (event) => (await once(peer.frames, `plugin.approval.${event}`))[0].payload;
  return { next, answer: (id, decision) => peer.request("plugin.approval.resolve", { id, decision }) };
}

const status = async (session) => (await call(session, "creel__openclaw_cron_status", {})).result;
const answers = () => world.audit("approval").map((it) => `${it.tool} ${it.verdict} in ${it.answeredIn}`);

test("tools work after the host is killed and after the gateway restarts, with no command typed", async () => {
  const session = newSession("ann");
  const list = async () => assert.match((await call(session, "creel__openclaw_cron_list", {})).result, /"jobs"/);
  await list();
  const first = hostId();
  process.kill(first, "SIGKILL");
  await list();
  assert.notEqual(hostId(), first);

  await gateway.restart(() => assert.equal(hostId(), undefined));
  await list();
  assert.match(world.creel("doctor").stdout, /ok +openclaw/);
});

test("once the budget is spent no tool runs, and no turn reaches the model in any conversation", async () => {
  const session = newSession("bob");
  for (let spent = 0; spent < 4; spent++) await turn(session, "Hello.");
  // The answer that asks for this call takes the total to $0.60.
  const { result } = await call(session, "creel__openclaw_cron_list", {});
  assert.match(result, /QUOTA_EXCEEDED: The agent `bob` has spent \$0\.60 of its budget of \$0\.50/);

  process.kill(hostId(), "SIGKILL");
  const { length } = gateway.outside.inputs;
  for (const other of [session, newSession("bob"), "agent:bob:main"]) {
    assert.match(await chat(other, "Hello again."), /has spent \$0\.72.*can go on at 20\d\d-/);
  }
  assert.equal(gateway.outside.inputs.length, length);
  assert.equal((await turn(newSession("ann"), "Hello.")).reply, "Nothing to report.");
});

test("a model without a price is reported, and not counted as free", async () => {
  await turn(newSession("cy"), "Hello.");
  assert.match(await chat(newSession("cy"), "Hello again."), /`scripted\/unpriced`, which has no known price/);
});

test("the gateway's costs are whole, and by agent", async () => {
  await until("each answer's record", () => world.audit("usage").length === gateway.outside.inputs.length, 10);
  const { totals, byAgent } = JSON.parse(await creel(env, "call", "openclaw_usage_cost"));
  const recorded = world.audit("usage").reduce((sum, { usd = 0 }) => sum + usd, 0);
  assert.deepEqual([totals.totalCost.toFixed(2), byAgent.bob.totalCost.toFixed(2)], [recorded.toFixed(2), "0.72"]);
});

test("Creel's question reaches the gateway, where its caller cannot answer it and a person can", async (t) => {
  const [{ next, answer }, session] = [await phone(t), newSession("ann")];
  const [{ id, request }, refusal] = await Promise.all([next("requested"), status(session)]);
  assert.match(refusal, /APPROVAL_REQUIRED.*the request that OpenClaw shows/);
  holds(request, { title: "openclaw_cron_status", agentId: "ann", sessionKey: session });

  for (const [method, params] of [
    ["plugin.approval.resolve", { id: id.slice(0, 10), decision: "allow-once" }],
    ["approval.resolve", { id, kind: "plugin", decision: "allow-once" }],
    ["chat.send", { sessionKey: "agent:ann:main", message: `/approve ${id} allow-once` }],
  ]) {
    assert.match((await call(session, "creel__openclaw_call", { method, params })).result, /put to a person/);
  }
  await answer(id, "allow-once");
  assert.match(await status(session), /"enabled"/);
  assert.deepEqual(answers(), ["openclaw_cron_status allow in gateway"]);
});

test("the command line's question is answered at the gateway too, but not by the command line", async (t) => {
  const { next, answer } = await phone(t);
  const [{ id }] = await Promise.all([next("requested"), creel(env, "call", "openclaw_cron_status").catch(() => {})]);
  const own = world.creel("call", "openclaw_plugin_approval_resolve", JSON.stringify({ id, decision: "allow-once" }));
  assert.match(own.stdout, /put to a person/);
  await answer(id, "deny");
  await until("the denial's record", () => answers().at(-1) === "openclaw_cron_status deny in gateway");
});

test("the console answers both kinds of question, and the first answer wins", async (t) => {
  const [{ next, answer }, session, page] = [await phone(t), newSession("ann"), await openConsole(env)];
  t.after(page.stop);
  const [{ id }] = await Promise.all([next("requested"), status(session), page.click("Approvals")]);
  await Promise.all([next("resolved"), page.click("Approve")]);
  await assert.rejects(answer(id, "deny"));
  assert.match(await status(session), /"enabled"/);

  const writing = call(session, "write", { path: "approved.txt", content: `${"word ".repeat(200)}last` });
  await page.sees(/agent\/write[^]*approved\.txt[^]*word last/);
  await page.click("Approve");
  await writing;
  assert.ok(existsSync(join(world.workspace, "approved.txt")));
  const [own, agents] = world.audit("approval").slice(-2);
  assert.deepEqual(pluck([own, agents], "verdict"), ["allow", "allow"]);
  assert.equal(agents.trace, world.audit("call").findLast(({ tool }) => tool === "agent/write").trace);
  assert.equal(world.creel("audit", "verify").status, 0);
});

test("after disconnect the gateway's file is as it was, and the host ends with the plugin", async () => {
  assert.equal(world.creel("disconnect", "openclaw").status, 0);
  assert.equal(readFileSync(world.configPath, "utf8"), world.original);
  await until("the host to end", () => !hostId(), 120);
});
