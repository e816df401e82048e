// A shorter pass against a gateway of protocol 3, and the tools that only it has.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { holds, newHome, pluck, startCreel, variablesFor } from "./creel.js";
import { OLD, startGateway } from "./gateway.js";
import { approvals, policy } from "./tools/approvals.js";
import { cron } from "./tools/cron.js";
import { turns } from "./tools/sessions.js";
import { logs } from "./tools/system.js";

const gateway = await startGateway({ version: OLD });
after(gateway.stop);
const creel = await startCreel({ ...newHome(), ...variablesFor(gateway) });
after(creel.close);
const { call, fails } = creel;

test("it connects with protocol 3, and the catalog knows each of its methods", async () => {
  holds(await call("health"), { ok: true, protocol: 3, serverVersion: OLD, paired: true });
  for (const method of (await call("introspect")).methods) {
    holds(await call("find", { query: method, limit: 1 }), { methods: [{ method }] });
  }
});

for (const part of [cron, turns, logs, approvals, policy]) part({ ...creel, gateway });

test("sessions are sorted and paged although the gateway cannot", async () => {
  const keys = async (args) => pluck((await call("sessions_list", args)).sessions, "key");
  const all = await keys({ sortBy: "updatedAt", sortDir: "desc" });
  assert.ok(all.length > 2);
  assert.deepEqual(await keys({ offset: 1, limit: 1 }), [all[1]]);
  assert.deepEqual(await keys({ sortDir: "asc" }), all.toReversed());
});

test("a compaction leaves a checkpoint to read, branch from and return to", async () => {
  const { key, sessionId } = await call("sessions_create", { title: "Checkpoints" });
  for (const word of ["One", "Two"])
    await call("sessions_send", { key, message: `Say: "${word}."`, waitMs: 90_000 });
  holds(await call("sessions_compact", { key }), { compacted: true });
  const [{ checkpointId: id }] = (await call("sessions_compaction_list", { id: sessionId }))
    .checkpoints;
  holds(await call("sessions_compaction_get", { id, sessionId }), {
    checkpoint: { checkpointId: id },
  });
  const branch = await call("sessions_compaction_branch", { id, sessionId });
  await call("sessions_compaction_restore", { id, key });
  assert.notEqual(branch.key, key);
  for (const sessionKey of [branch.key, key]) {
    const { messages } = await call("chat_history", { sessionKey, compact: true });
    assert.deepEqual(pluck(messages, "role"), ["user", "assistant", "user", "assistant"]);
  }
  holds(await call("sessions_unsubscribe"), { subscribed: false });
});

test("a node's pairing is requested, approved and verified", async () => {
  const { request } = await call("node_pair_request", { nodeId: "phone" });
  await call("node_pair_approve", { requestId: request.requestId });
  holds(await call("node_pair_list"), { paired: [{ nodeId: "phone" }] });
  holds(await call("node_pair_verify", { nodeId: "phone", token: "wrong" }), { ok: false });
});

test("an argument that it would ignore is refused, and a method that it lacks is explained", async () => {
  await fails("usage_cost", { agentId: "main" }, /^PARAM_INVALID.*would ignore it/);
  await fails(
    "doctor_memory_resetDreamDiary",
    { agentId: "other" },
    /^PARAM_INVALID.*would ignore it/,
  );
  await fails(
    "secrets_set",
    { name: "KEY", value: "value" },
    /no method `secrets.store.set`.*`scope`/,
  );
});

test("an agent is made without naming a workspace", async () => {
  holds(await call("agents_create", { agentId: "helper" }), { agentId: "helper" });
  assert.ok(JSON.stringify(gateway.config().agents).includes("workspace-helper"));
});

test("a configuration edit keeps the gateway's secrets, and a stale one conflicts", async () => {
  const { hash, ...copies } = await call("config_get", { full: true });
  assert.ok(!JSON.stringify(copies).includes(gateway.token));
  await call("config_set", { path: "messages.ackReaction", value: "a" });
  holds(gateway.config(), {
    messages: { ackReaction: "a" },
    gateway: { auth: { token: gateway.token } },
  });
  await fails(
    "config_patch",
    { mergePath: "messages.ackReaction", mergeValue: "b", baseHash: hash },
    /^CONFLICT/,
  );
});
