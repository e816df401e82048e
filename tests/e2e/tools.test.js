// Every tool against the current gateway, with ordinary arguments and its effect read back.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { newHome, pluck, startCreel } from "./creel.js";
import { startGateway } from "./gateway.js";
import { agents } from "./tools/agents.js";
import { approvals, policy } from "./tools/approvals.js";
import { config, secrets } from "./tools/config.js";
import { cron } from "./tools/cron.js";
import { devices, nodes } from "./tools/devices.js";
import { sessions, turns } from "./tools/sessions.js";
import { setUp, tearDown } from "./tools/setup.js";
import { skills } from "./tools/skills.js";
import { logs, outward, system } from "./tools/system.js";

const gateway = await startGateway();
after(gateway.stop);
const creel = await startCreel(newHome());
after(creel.close);

for (const part of [
  setUp,
  system,
  cron,
  skills,
  turns,
  sessions,
  logs,
  approvals,
  policy,
  devices,
  nodes,
  outward,
  config,
  agents,
  secrets,
  tearDown,
]) {
  part({ ...creel, gateway });
}

test("no tool was left out", async () => {
  const names = pluck((await creel.client.listTools()).tools, "name");
  assert.deepEqual(
    names.filter((name) => name.startsWith("openclaw_") && !creel.called.has(name)),
    [],
  );
});
