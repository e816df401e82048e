import assert from "node:assert/strict";
import { test } from "node:test";

import { holds, newHome, startCreel, variablesFor } from "../creel.js";
import { until } from "../gateway.js";

export function cron({ call, fails, gateway }) {
  const stored = async (name) => (await call("cron_list", { query: name, enabled: "all" })).jobs[0];

  test("the templates make the jobs that they describe", async () => {
    const quiet = { mode: "none" };
    for (const [template, args, expected] of [
      [
        "weekly",
        {
          dayOfWeek: "fri",
          hour: 9,
          minute: 5,
          tz: "Europe/Paris",
          channel: "last",
          to: "-100123",
          deliveryMode: "direct",
        },
        {
          schedule: { expr: "5 9 * * 5", tz: "Europe/Paris" },
          delivery: { mode: "announce", to: "-100123" },
        },
      ],
      [
        "daily",
        { hour: 7, tz: "UTC", agentId: "main", model: "scripted/parrot", timeoutSeconds: 60 },
        {
          schedule: { expr: "0 7 * * *" },
          agentId: "main",
          payload: { model: "scripted/parrot", timeoutSeconds: 60 },
        },
      ],
      [
        "every",
        { intervalHours: 1, intervalMinutes: 30 },
        { schedule: { everyMs: 5_400_000 }, delivery: quiet },
      ],
      [
        "once",
        { at: "2035-12-25T09:00:00+01:00" },
        {
          schedule: { at: "2035-12-25T08:00:00.000Z" },
          deleteAfterRun: true,
          payload: { timeoutSeconds: 900 },
        },
      ],
    ]) {
      const name = `template-${template}`;
      const { id } = await call(`cron_add_${template}`, { name, message: "Hello.", ...args });
      holds(await stored(name), { id, sessionTarget: "isolated", ...expected });
      await call("cron_remove", { id });
      assert.equal(await stored(name), undefined);
    }
    await fails(
      "cron_add_every",
      { name: "never", message: "Hello." },
      /^PARAM_INVALID.*intervalMinutes/,
    );
  });

  test("a clamp on the tool binds a job in either shape", async (t) => {
    const toml = `[profiles.brief]
      tools = ["*"]
      policy.rules = [{ tools = ["openclaw_cron_add"], clamp = { "payload.timeoutSeconds" = 60 } }]`;
    const env = { ...newHome(toml), ...variablesFor(gateway) };
    const bounded = await startCreel(env, ["--profile", "brief"]);
    t.after(bounded.close);
    const payload = { kind: "agentTurn", message: "Hello.", timeoutSeconds: 9999 };
    const job = { name: "bounded", schedule: { kind: "every", everyMs: 1e9 }, payload };
    for (const [tool, args] of [
      ["cron_add", job],
      ["cron_add", { job }],
      ["call", { method: "cron.add", params: job }],
    ]) {
      const { id } = await bounded.call(tool, args);
      const saved = await stored("bounded");
      await call("cron_remove", { id });
      assert.equal(saved.payload.timeoutSeconds, 60);
    }
  });

  test("a job is added in either shape, updated and run, and its runs are summarised", async () => {
    const payload = { kind: "agentTurn", message: 'Say: "The backups finished overnight."' };
    const job = { schedule: { kind: "every", everyMs: 1e9 }, payload, delivery: { mode: "none" } };
    const { jobs } = await call("cron_status");
    const { id } = await call("cron_add", { job: { name: "wrapped", ...job } });
    const flat = await call("cron_add", { name: "flat", ...job });
    holds(await call("cron_status"), { jobs: jobs + 2 });
    await call("cron_update", { jobId: id, patch: { description: "Patched." } });
    await call("cron_update", { job: { id: flat.id, enabled: false } });
    holds(
      [await stored("wrapped"), await stored("flat")],
      [{ description: "Patched." }, { enabled: false }],
    );

    await call("cron_run", { id });
    const runs = async (args) => (await call("cron_runs", { id, limit: 5, ...args })).entries[0];
    holds(await until("the run", runs, 120), {
      status: "ok",
      summary: "The backups finished overnight.",
    });
    const compact = await runs({ compact: true, summaryMaxChars: 15 });
    assert.deepEqual([compact.summary, compact.sessionKey], ["The backups…", undefined]);
    assert.match(compact.runAtAgo, /^\d+[sm] ago$/);
  });
}
