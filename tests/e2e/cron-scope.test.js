// A profile scoped to one of two agents, on the jobs of both real gateways and of the mock.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, describe, test } from "node:test";

import { holds, newHome, pluck, startCreel, variablesFor } from "./creel.js";
import { CURRENT, OLD, startGateway, until } from "./gateway.js";

const TOML = `
  [profiles.main]
  tools = ["*"]
  scope.agents = ["main"]
  policy.rules = [{ tools = ["openclaw_cron_update", "openclaw_cron_remove"], scope.agentId = "agents" }]

  [profiles.ann]
  tools = ["*"]
  scope.agents = ["ann"]
  policy.rules = [{ tools = ["openclaw_call"], scope = { "params.agentId" = "agents" } }]
`;

const OUTSIDE = /^DEVICE_OUT_OF_SCOPE/;

const job = (more) => ({
  name: "job",
  schedule: { kind: "every", everyMs: 1e9 },
  payload: { kind: "agentTurn", message: 'Say: "Done."' },
  delivery: { mode: "none" },
  ...more,
});

/** The commands do nothing, and their jobs are never run. */
const WAYS_OUT = [
  { agentId: "main" },
  { sessionKey: "agent:main:main" },
  { sessionKey: " AGENT:Main:main" },
  { sessionTarget: "session:agent:main:main" },
  { sessionTarget: " Session: Agent:MAIN:main" },
  { sessionTarget: "session:global" },
  { owner: { agentId: "main" } },
  { declarationKey: "theirs" },
  { payload: { kind: "command", argv: ["true"] } },
  { payload: { kind: "Script", script: "1" } },
  { schedule: { kind: "on-exit", command: "true" } },
  { schedule: { kind: "stream", command: ["true"] } },
  { trigger: { script: "1" } },
  // 2026.4.12 takes this for the whole job.
  { data: job({ agentId: "main" }) },
];

function withTwoAgents(version, path) {
  const config = JSON.parse(readFileSync(path, "utf8"));
  const [main, ann] = [{ default: true }, { workspace: join(dirname(path), "ann") }];
  if (version === OLD) config.agents.list = [{ id: "main", ...main }, { id: "ann", ...ann }];
  else config.agents.entries = { main, ann };
  writeFileSync(path, JSON.stringify(config));
}

for (const version of [CURRENT, OLD]) {
  describe(`a scoped profile on ${version}`, () => {
    let gateway, operator, ann, main;
    before(async () => {
      gateway = await startGateway({ version, prepare: (path) => withTwoAgents(version, path) });
      const start = (...args) => startCreel({ ...newHome(TOML), ...variablesFor(gateway) }, args);
      [operator, ann, main] = [await start(), await start("--profile=ann"), await start("--profile=main")];
    });
    after(() => Promise.all([operator.close(), ann.close(), main.close(), gateway.stop()]));

    const add = async (more) => (await operator.call("cron_add", job(more))).id;
    const stored = async (query) => (await operator.call("cron_list", { query, enabled: "all" })).jobs;

    test("adds, updates, runs and removes its agent's job", async () => {
      const { id } = await ann.call("cron_add", job({ name: "own" }));
      await ann.call("cron_update", { id, patch: { enabled: false } });
      holds(await stored("own"), [{ id, agentId: "ann", enabled: false }]);
      await ann.call("cron_update", { job: { id, enabled: true } });
      await ann.call("cron_run", { jobId: id });
      const run = await until("the run", async () => (await ann.call("cron_runs", { id })).entries[0], 120);
      holds(run, { status: "ok", summary: "Done." });
      assert.match(run.sessionKey, /^agent:ann:/);
      await main.fails("cron_runs", { id }, /has no job|not found/);
      if (version === OLD) {
        await main.fails("cron_runs", {}, /one job's `id`/);
        await main.fails("cron_runs", { id: await add(), scope: "all" }, /no `scope`/);
      } else {
        holds(await ann.call("cron_runs"), { total: 1 });
        holds(await main.call("cron_runs"), { total: 0 });
      }
      await ann.call("cron_remove", { id });
      assert.deepEqual(await stored("own"), []);
    });

    test("meets another agent's job as it does one that does not exist", async () => {
      for (const more of [{ agentId: "main" }, {}]) {
        const id = await add({ name: "theirs", ...more });
        const untouched = await stored("theirs");
        for (const [tool, rest] of [
          ["cron_run", {}],
          ["cron_update", { patch: { enabled: false } }],
          ["cron_remove", {}],
        ]) {
          const refusal = async (id) =>
            (await ann.result(tool, { id, ...rest })).content[0].text.replace(id, "ID");
          assert.match(await refusal(id), /`ann` has no job "ID"/);
          assert.equal(await refusal(id), await refusal("absent"));
          await ann.fails(tool, { id, agentId: "main", ...rest }, OUTSIDE);
          const method = tool.replace("_", ".");
          await ann.fails("call", { method, params: { id, ...rest } }, /^POLICY_DENIED/);
        }
        assert.deepEqual(await stored("theirs"), untouched);
        holds(await main.call("cron_update", { id, patch: { enabled: false } }), { enabled: false });
        holds(await main.call("cron_remove", { id }), { removed: true });
      }
    });

    test("cannot make a job that reaches beyond its agent, by any tool", async () => {
      const { id } = await ann.call("cron_add_daily", { name: "kept", message: "Hi.", hour: 3 });
      const untouched = await stored();
      for (const way of WAYS_OUT) {
        await ann.fails("cron_add", job(way), OUTSIDE);
        await ann.fails("cron_add", { job: job(way) }, /^DEVICE_OUT_OF_SCOPE|different value/);
        await ann.fails("call", { method: "cron.add", params: job(way) }, OUTSIDE);
        await ann.fails("cron_update", { id, patch: way }, OUTSIDE);
        const every = { name: "job", message: "Hi.", intervalHours: 9, ...way };
        await ann.fails("cron_add_every", every, /^DEVICE_OUT_OF_SCOPE|template makes it/);
      }
      await ann.fails("cron_update", { id, patch: { agentId: null } }, OUTSIDE);
      assert.deepEqual(await stored(), untouched);

      const params = job({ agentId: null, sessionTarget: "session:agent:ann:digest" });
      holds(await ann.call("call", { method: "cron.add", params }), { agentId: "ann" });
    });

    test("can only remove a job of its agent's that the operator let reach further", async () => {
      for (const more of [
        version === OLD
          ? { agentId: "ann", sessionTarget: "session:agent:main:digest" }
          : { agentId: "ann", payload: { kind: "command", argv: ["true"] } },
        { sessionKey: "agent:ann:main", sessionTarget: "isolated" },
      ]) {
        const id = await add(more);
        const patch = { payload: { kind: "agentTurn", message: "Mine now." } };
        await ann.fails("cron_update", { id, patch }, /reaches further/);
        await ann.fails("cron_run", { id }, /reaches further/);
        holds(await ann.call("cron_remove", { id }), { removed: true });
      }
    });

    test("lists its agent's jobs alone, and finds them among many", async () => {
      // The current gateway filters by agent itself, and takes only 30 new jobs a minute.
      const others = version === OLD ? 200 : 2;
      for (let count = 0; count < others; count++) await add({ name: `paged ${count}` });
      const ids = [];
      for (const name of ["paged y", "paged z"]) ids.push(await add({ name, agentId: "ann" }));
      const list = (more) =>
        ann.call("cron_list", { query: "paged", enabled: "all", sortBy: "name", ...more });
      assert.deepEqual(pluck((await list()).jobs, "id"), ids);
      holds(await list({ limit: 1 }), { jobs: [{ id: ids[0] }], total: 2, nextOffset: 1 });
      holds(await list({ offset: 1 }), { jobs: [{ id: ids[1] }], hasMore: false });
      holds(await ann.call("cron_remove", { id: ids[1] }), { removed: true });
    });
  });
}

test("the mock tells agents' jobs and runs apart too", async (t) => {
  const { call, fails, close } = await startCreel({ ...newHome(), OPENCLAW_MOCK: "1" });
  t.after(close);
  const { id } = await call("cron_add", job({ sessionKey: "agent:ann:main" }));
  await call("cron_run", { id, agentId: "ann" });
  assert.deepEqual(pluck((await call("cron_list", { agentId: "ann" })).jobs, "id"), [id]);
  holds(await call("cron_runs", { agentId: "ann" }), { total: 1 });
  holds(await call("cron_runs", { agentId: "main" }), { total: 0 });
  await fails("cron_runs", { id, agentId: "main" }, /not found/);
  await fails("cron_remove", { id, agentId: "main" }, /has no job/);
});
