// One body against the mock and the real gateway, so that a dry run predicts the real one.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";

import { holds, newHome, pluck, startCreel, variablesFor } from "./creel.js";
import { startGateway, until } from "./gateway.js";

for (const kind of ["mock", "real"]) {
  describe(`the ${kind} gateway`, () => {
    let gateway, call, fails, close;
    before(async () => {
      gateway = kind === "real" && (await startGateway());
      const variables = gateway ? variablesFor(gateway) : { OPENCLAW_MOCK: "1" };
      ({ call, fails, close } = await startCreel({ ...newHome(), ...variables }));
    });
    after(() => Promise.all([close(), gateway && gateway.stop()]));

    test("marks its replies only if it is the mock", async () => {
      for (const tool of [
        "health",
        "status",
        "cron_list",
        "config_get",
        "logs_tail",
        "tts_status",
      ]) {
        assert.equal((await call(tool)).mock, gateway ? undefined : true, tool);
      }
    });

    test("keeps jobs", async () => {
      const made = await call("cron_add_once", {
        name: "parity-b",
        at: "2035-01-01T09:00:00+01:00",
        message: "Hi.",
      });
      holds(made, {
        enabled: true,
        deleteAfterRun: true,
        wakeMode: "now",
        schedule: { at: "2035-01-01T08:00:00.000Z" },
      });
      const { id } = await call("cron_add_every", {
        name: "parity-a",
        intervalHours: 9,
        message: "Hi.",
      });
      const names = async (args) =>
        pluck((await call("cron_list", { query: "parity", sortBy: "name", ...args })).jobs, "name");
      assert.deepEqual(await names(), ["parity-a", "parity-b"]);
      assert.deepEqual(await names({ sortDir: "desc", limit: 1 }), ["parity-b"]);
      await call("cron_update", { id: made.id, patch: { enabled: false } });
      assert.deepEqual(await names(), ["parity-a"]);
      assert.deepEqual(await names({ enabled: "disabled" }), ["parity-b"]);

      const { cursor } = await call("events_wait", { timeoutMs: 0 });
      holds(await call("cron_run", { id }), { ok: true, enqueued: true });
      const finished = await call("events_wait", {
        cursor,
        match: { action: "finished" },
        timeoutMs: 90_000,
      });
      holds(finished.events, [{ payload: { jobId: id, status: "ok" } }]);
      holds(await call("cron_runs", { id }), { total: 1, entries: [{ jobId: id, status: "ok" }] });
      holds(await call("cron_remove", { id }), { removed: true });
      await fails("cron_run", { id }, /^GATEWAY_ERROR.*not found/);
    });

    test("adds a declared job once", async () => {
      const schedule = { kind: "every", everyMs: 1e9 };
      const job = {
        name: "declared",
        declarationKey: "k",
        schedule,
        payload: { kind: "systemEvent", text: "Hi." },
      };
      const first = await call("cron_add", job);
      holds(first, { created: true, job: { sessionTarget: "main" } });
      holds(await call("cron_add", job), { created: false, job: { id: first.job.id } });
    });

    test("refuses bad requests", async () => {
      const job = (schedule, more) => ({
        name: "bad",
        schedule,
        payload: { kind: "agentTurn", message: "Hi." },
        ...more,
      });
      for (const [method, params, cause] of [
        ["cron.nothing", {}, /no method/],
        ["sessions.unsubscribe", {}, /no method/],
        ["node.pending.pull", {}, /node role/],
        ["cron.list", { colour: "red" }, /invalid cron.list params.*colour/],
        ["cron.list", { limit: 201 }, /invalid cron.list params.*limit/],
        ["cron.add", job({ kind: "cron", expr: "0 24 * * *" }), /cron/i],
        ["cron.add", job({ kind: "at", at: "2020-01-01T00:00:00Z" }), /in the past/],
        ["cron.add", job({ kind: "at", at: "soon" }), /ISO-8601/],
        [
          "cron.add",
          job({ kind: "every", everyMs: 1e9 }, { sessionTarget: "main" }),
          /main cron jobs require/,
        ],
        ["sessions.patch", { id: "main" }, /invalid sessions.patch params/],
        ["sessions.send", { key: "agent:main:absent", message: "Hi." }, /session not found/],
        ["sessions.delete", { key: "agent:main:main" }, /Cannot delete the main session/],
        ["agents.files.get", { agentId: "absent", name: "USER.md" }, /not found/],
        ["agents.files.get", { agentId: "main", name: "notes.txt" }, /unsupported file/],
        ["config.patch", { raw: '{"cron":{}}' }, /base hash required/],
      ]) {
        await fails("call", { method, params }, cause);
      }
    });

    test("keeps sessions and their turns", async () => {
      const { key, sessionId } = await call("sessions_create", { title: "Parity" });
      await fails("sessions_create", { title: "Parity" }, /already in use/);
      const { cursor } = await call("sessions_tail", { key, durationMs: 0 });
      const { status, reply } = await call("sessions_send", {
        id: sessionId,
        text: "Hi.",
        waitMs: 90_000,
      });
      assert.equal(status, "ok");
      const turn = [
        { role: "user", text: "Hi." },
        { role: "assistant", text: reply },
      ];
      holds(await call("sessions_tail", { key, cursor, maxMessages: 2 }), { messages: turn });
      holds(await call("chat_history", { sessionKey: key, compact: true }), { messages: turn });
      holds(await call("sessions_preview", { keys: [key, "absent"] }), {
        previews: [{ items: turn }, { status: "missing" }],
      });
      holds(await call("agent_wait", { sessionId }), { status: "ok", reply });
      holds(await call("agent_wait", { runId: "absent", timeoutMs: 0 }), { status: "timeout" });

      await call("sessions_patch", { key, label: "Renamed" });
      holds(await call("sessions_list", { search: "Renamed" }), {
        count: 1,
        sessions: [{ key, status: "done" }],
      });
      await call("sessions_reset", { key });
      assert.deepEqual((await call("sessions_preview", { keys: [key] })).previews[0].items, []);
      holds(await call("sessions_delete", { key }), { deleted: true });
      holds(await call("sessions_delete", { key }), { deleted: false });
    });

    test("keeps the configuration, and guards it with a hash", async () => {
      const { hash } = await call("config_get");
      await call("config_patch", {
        mergePath: "messages",
        mergeValue: { ackReaction: "a" },
        baseHash: hash,
      });
      await fails(
        "config_set",
        { path: "messages.ackReaction", value: "b", baseHash: hash },
        /^CONFLICT/,
      );
      await fails("config_set", { path: "nonsense", value: 1 }, /Unrecognized key/);
      await fails("config_patch", { raw: "nonsense" }, /SyntaxError/);
      holds(await call("config_get", { path: "messages.ackReaction" }), {
        config: { messages: { ackReaction: "a" } },
      });
      await call("config_set", { path: "messages.ackReaction", value: null });
      holds(await call("config_get", { path: "messages.ackReaction" }), { found: false });
    });

    test("keeps agents and their files", async () => {
      const file = { agentId: "main", name: "MEMORY.md" };
      holds(await call("agents_files_get", file), { file: { missing: true } });
      const { hash } = (await call("agents_files_set", { ...file, content: "One." })).file;
      await call("agents_files_set", { ...file, content: "Two.", expectedHash: hash });
      await fails(
        "agents_files_set",
        { ...file, content: "Three.", expectedHash: hash },
        /^CONFLICT/,
      );
      holds(await call("agents_files_get", file), { file: { content: "Two.", size: 4 } });

      holds(await call("agents_create", { name: "Night Shift" }), { agentId: "night-shift" });
      await fails("agents_create", { name: "Night Shift" }, /already exists/);
      holds(await call("agents_list"), { agents: [{ id: "night-shift", name: "Night Shift" }] });
      await call("agents_delete", { agentId: "night-shift" });
      await until(
        "the agent to go",
        async () => pluck((await call("agents_list")).agents, "id").join() === "main",
      );
    });
  });
}
