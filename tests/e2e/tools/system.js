import assert from "node:assert/strict";
import { test } from "node:test";

import { holds, pluck } from "../creel.js";
import { CURRENT } from "../gateway.js";

export function system({ call, fails }) {
  test("the gateway describes itself", async () => {
    const health = await call("health");
    holds(health, { ok: true, serverVersion: CURRENT, paired: true, defaultAgentId: "main" });
    assert.match(health.lastSuccessAgo, /ago$/);
    holds(await call("status"), { runtimeVersion: CURRENT });
    assert.match((await call("gateway_identity_get")).deviceId, /^[0-9a-f]{64}$/);
    holds(await call("system_presence"), [{ mode: "gateway", version: CURRENT }]);
    holds(await call("models_list"), { models: [{ id: "parrot", provider: "scripted" }] });
    holds(await call("channels_status"), { channelOrder: [] });
    holds(await call("usage_status"), { providers: [] });
    holds(await call("commands_list"), { commands: [{ name: "help" }] });
    holds(await call("tools_catalog", { agentId: "main" }), { agentId: "main" });
    await call("sessions_create", { key: "main" });
    assert.ok((await call("tools_effective")).groups.length > 0);
    assert.ok((await call("skills_status")).skills.length > 0);
  });

  test("a cost report covers the days that were asked for", async () => {
    const days = async (args) => pluck((await call("usage_cost", args)).daily, "date");
    const [sinceMs, untilMs] = [Date.UTC(2026, 2, 1, 23), Date.UTC(2026, 2, 2, 1)];
    assert.deepEqual(await days({ agentId: "main", sinceMs, untilMs }), [
      "2026-03-01",
      "2026-03-02",
    ]);
    assert.deepEqual(await days({ untilMs, days: 3 }), ["2026-02-28", "2026-03-01", "2026-03-02"]);
    assert.equal((await days({ sinceMs: Date.now() - 86_400_000 })).length, 2);
  });

  test("notices are queued for the agent", async () => {
    assert.equal(await call("last_heartbeat"), null);
    holds(await call("set_heartbeats", { enabled: false }), { enabled: false });
    await call("system_event", { event: "deployed", payload: '{"build":7}' });
    await call("wake", { agentId: "main", mode: "next-heartbeat" });
    holds(await call("status"), {
      queuedSystemEvents: ['deployed {"build":7}', "Check for pending work."],
    });
  });

  test("voice settings are kept", async () => {
    for (const [tool, enabled] of [
      ["tts_enable", true],
      ["tts_disable", false],
    ]) {
      await call(tool);
      holds(await call("tts_status"), { enabled });
    }
    await call("tts_setProvider", { provider: "openai" });
    holds(await call("tts_providers"), { active: "openai" });
    holds(await call("talk_config"), { config: {} });
    await call("voicewake_set", { enabled: true, wakeWord: "lobster" });
    assert.deepEqual((await call("voicewake_get")).triggers, ["lobster"]);
    await fails("voicewake_set", { enabled: false }, /^PARAM_INVALID.*on the device/);
  });

  test("a wizard is started, stepped and cancelled", async () => {
    const { sessionId, step } = await call("wizard_start", { kind: "setup" });
    holds(await call("wizard_status", { sessionId }), { status: "running" });
    const next = await call("wizard_next", { sessionId, answer: { stepId: step.id } });
    assert.notEqual(next.step.id, step.id);
    holds(await call("wizard_cancel", { sessionId }), { status: "cancelled" });
  });
}

export function logs({ call, fails }) {
  test("the log is limited, filtered and shortened", async () => {
    const lines = async (args) => (await call("logs_tail", args)).lines;
    assert.equal((await lines({ limit: 3 })).length, 3);
    // A request is only logged if it is slow or fails.
    const stale = { file: { version: 1 }, baseHash: "stale" };
    for (let count = 0; count < 3; count++) await fails("exec_approvals_set", stale, /^CONFLICT/);
    const socket = await lines({ component: "ws", level: "info", limit: 2, compact: true });
    assert.equal(socket.length, 2);
    for (const line of socket) assert.match(line, /^\S+ (INFO|WARN|ERROR) \[gateway\/ws\] \S/);
    assert.deepEqual(await lines({ level: "fatal" }), []);
    assert.deepEqual(await lines({ sinceMs: Date.now() + 3_600_000 }), []);
    assert.equal((await lines({ sinceMs: 3_600_000, limit: 1 })).length, 1);
  });
}

/** The tools that need what a test gateway lacks. Each refusal comes after the check of params. */
export function outward({ call, fails, gateway }) {
  test("the gateway accepts the params of tools that need a channel or a voice", async () => {
    await fails(
      "send",
      { to: "-100123", message: "Hello.", channel: "telegram" },
      /not configured for channel: telegram/,
    );
    const reaction = {
      channel: "telegram",
      action: "react",
      messageId: "7",
      params: { to: "-100123", emoji: "👍" },
    };
    holds(await call("message_action", reaction), { reason: "missing_token" });
    await fails("channels_logout", { channel: "telegram" }, /invalid channels.logout channel/);
    await fails("tts_convert", { text: "Hello.", voice: "alloy" }, /openai: not configured/);
    await fails("talk_speak", { text: "Hello." }, /provider not configured/);
    holds(await call("talk_mode", { enabled: true }), { enabled: true });
  });

  test("skills are looked up on a hub that has none", async () => {
    const asked = (pattern) =>
      assert.ok(
        gateway.outside.requests.some((url) => pattern.test(url)),
        String(pattern),
      );
    holds(await call("skills_search", { query: "weather", limit: 3 }), { results: [] });
    asked(/search\?q=weather&limit=3/);
    await fails("skills_detail", { id: "absent-one" }, /404/);
    asked(/absent-one/);
    await fails("skills_install", { id: "absent-two", version: "1.0.0" }, /404|not found/i);
    asked(/absent-two/);
    await fails("skills_update", { id: "absent-three" }, /absent-three/);
    await fails("skills_bins", {}, /node role.*openclaw_skills_status/);
  });

  test("an update's params are accepted, except one that keeps it from running", async () => {
    const args = { note: "Routine.", timeoutMs: 1000, neverRun: true };
    await fails(
      "update_run",
      args,
      /invalid update.run params: at root: unexpected property 'neverRun'(?!;)/,
    );
    await fails("update_run", { ...args, version: "1.0.0" }, /^PARAM_INVALID.*`version`/);
  });
}
