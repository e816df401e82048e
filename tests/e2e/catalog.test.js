import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

import { holds, newHome, pluck, startCreel } from "./creel.js";
import { CURRENT, ROOT, packageOf } from "./gateway.js";

async function onMock(t, args, toml) {
  const creel = await startCreel(newHome(toml), ["--mock", ...args]);
  t.after(creel.close);
  return { ...creel, ...(await creel.client.listTools()) };
}

test("the committed catalog is what the pinned package gives", () => {
  const script = join(ROOT, "catalog/generate.mjs");
  execFileSync(process.execPath, [script, packageOf(CURRENT), "--check"]);
});

for (const [profile, most, bytes] of [
  ["operator", Infinity, 119_000],
  ["compact", 40, 24_000],
]) {
  test(`the ${profile} profile's list is under ${bytes} bytes`, async (t) => {
    const { tools } = await onMock(t, ["--profile", profile]);
    const size = Buffer.byteLength(JSON.stringify(tools));
    t.diagnostic(`${tools.length} tools, ${size} bytes`);
    assert.ok(tools.length <= most && size < bytes);
    for (const name of ["find", "read", "call", "setup", "device_status"]) {
      assert.ok(pluck(tools, "name").includes(`openclaw_${name}`), name);
    }
  });
}

test("the read-only profile reaches every read, and nothing else", async (t) => {
  const { tools, call, fails } = await onMock(t, ["--profile", "read-only"]);
  assert.ok(tools.every((tool) => tool.annotations.readOnlyHint));
  holds(await call("read", { method: "cron.get", params: { id: "sample-weekly" } }), {
    name: "sample-weekly",
  });
  await fails(
    "read",
    { method: "cron.remove", params: { id: "sample-weekly" } },
    /not known to be a read/,
  );
  await fails("call", { method: "cron.list" }, /^TOOL_NOT_ALLOWED/);
});

test("a method that the configuration lists becomes a typed tool", async (t) => {
  const { tools, call, fails } = await onMock(
    t,
    [],
    'components.openclaw.config.methods = ["cron.get", "chat.inject"]',
  );
  holds(
    tools.find(({ name }) => name === "openclaw_chat_inject"),
    {
      inputSchema: { required: ["sessionKey", "message"] },
      annotations: { readOnlyHint: false },
    },
  );
  holds(await call("cron_get", { id: "sample-weekly" }), { name: "sample-weekly" });
  await fails("chat_inject", { message: "hi" }, /^PARAM_INVALID.*sessionKey/);
});

test("a scoped caller reaches its own agent and no other", async (t) => {
  const toml = '[profiles.own]\ntools = ["*"]\nscope = { agents = ["main"] }';
  const { call, fails } = await onMock(t, ["--profile", "own"], toml);
  holds(await call("agents_files_list", { agentId: "main" }), { agentId: "main" });
  await fails("agents_files_list", { agentId: "other" }, /^DEVICE_OUT_OF_SCOPE/);
  await fails("chat_history", { sessionKey: "agent:other:main" }, /scope/i);
  await fails("read", { method: "agents.files.list", params: { agentId: "other" } }, /scope/i);
});
