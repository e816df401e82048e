// The operators' skills, followed on a real gateway: what they name must be there.
import assert from "node:assert/strict";
import { test } from "node:test";

import { holds, pluck } from "../creel.js";
import { until } from "../gateway.js";

export function skills({ call, client }) {
  /** Checks the tools and the settings that a skill names, and gives all that it quotes. */
  async function quotedIn(name) {
    const { text } = (await client.getPrompt({ name })).messages[0].content;
    const quoted = [...text.matchAll(/`([^`]+)`/g)].map(([, words]) => words);
    const tools = pluck((await client.listTools()).tools, "name");
    for (const words of quoted) {
      if (words.startsWith("openclaw_")) assert.ok(tools.includes(words), words);
      if (/^(?!operator\.)\w+(\.\w+)+$/.test(words)) {
        await call("config_schema_lookup", { path: words });
      }
    }
    return (value, ...fields) => {
      for (const field of fields) assert.ok(quoted.includes(field) && field in value, field);
    };
  }

  test("cron-failure leads to the cause of a job's failure", async () => {
    const names = await quotedIn("cron-failure");
    const doomed = { name: "doomed", message: "Hello.", intervalHours: 5, model: "nowhere/none" };
    await call("cron_run", { id: (await call("cron_add_every", doomed)).id });

    const job = await until("the job to fail", async () => {
      const [found] = (await call("cron_list", { enabled: "all", query: "doomed" })).jobs;
      return found.state.lastError && found;
    });
    names(job, "id", "enabled", "schedule", "payload", "delivery", "state");
    names(job.state, "lastRunStatus", "lastError", "consecutiveErrors");
    names(job.payload, "model", "timeoutSeconds");
    const run = await until("its run", async () => (await call("cron_runs", { id: job.id })).entries[0]);
    names(run, "status", "error", "durationMs", "runAtMs", "deliveryStatus");
    assert.match(run.error, /Unknown model: nowhere\/none/);
    const { config } = await call("config_get", { path: "models.providers" });
    assert.deepEqual(Object.keys(config.models.providers), ["scripted"]);
    const { lines } = await call("logs_tail", { level: "warn", sinceMs: run.runAtMs - 1000 });
    assert.match(JSON.stringify(lines), /Unknown model/);
    await call("cron_remove", { id: job.id });
  });

  test("security-review finds what a new gateway leaves open", async () => {
    const names = await quotedIn("security-review");
    holds((await call("config_get", { path: "gateway" })).config.gateway, { bind: "loopback" });
    const devices = await call("device_pair_list");
    names(devices, "pending", "paired");
    names(devices.paired[0], "scopes");
    const approvals = await call("exec_approvals_get");
    names(approvals, "resolvedDefaults", "file");
    holds(approvals.resolvedDefaults, { security: "full", ask: "off" });
  });
}
