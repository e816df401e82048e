// The plant's telemetry through Mosquitto, while the broker restarts and the host is killed.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { BINARY, newHome } from "./creel.js";
import { rowsOf, serve, startMosquitto } from "./mosquitto.js";

const [DEVICES, EACH] = [["DEV-001", "DEV-002", "DEV-003", "DEV-004"], 25_000];
const TOTAL = DEVICES.length * EACH;

test("of 100,000 messages none is lost or duplicated", async (t) => {
  const broker = await startMosquitto();
  t.after(broker.stop);
  const env = newHome();
  execFileSync(BINARY, ["init", "plant", "--no-demo"], { env, cwd: env.HOME });
  const devices = ["deviceId,model", ...DEVICES.map((id) => `${id},M-1`)].join("\n");
  writeFileSync(join(env.CREEL_HOME, "import/devices.csv"), devices);
  execFileSync(BINARY, ["call", "plant_import_devices", '{"file":"devices.csv"}'], { env });
  const grant = `broker = "${broker.url}"\ntopics = ["iot/+/telemetry"]`;
  appendFileSync(join(env.CREEL_HOME, "creel.toml"), `\n[components.plant.grant.mqtt]\n${grant}\n`);

  const query = (what, table, rest = "") =>
    rowsOf(
      join(env.CREEL_HOME, "plant.db"),
      `SELECT ${what} FROM ${table} JOIN series ON series = id WHERE metric = 'vibration' ${rest}`,
    );
  const stored = () => query("total(good) AS count", "summaries", "AND span_ms = 3600000")[0].count;
  async function reaches(count) {
    for (const end = Date.now() + 120_000; stored() < count; await sleep(5)) {
      assert.ok(Date.now() < end, `${stored()} of ${count} were stored.\n${creel.log()}`);
    }
  }
  const began = Date.now() - 3_600_000;
  const reading = (_, seq) => ({ seq, time: began + seq * 100, temp: 60, vibration: seq / 1000 });
  const publish = (device) =>
    broker.publish(`iot/${device}/telemetry`, Array.from({ length: EACH }, reading));

  let creel = serve(t, env);
  await creel.says("hears");
  await creel.kill();
  // With a backlog at the broker, each blow falls while batches are under way.
  for (const device of DEVICES.slice(0, -1)) await publish(device);
  creel = serve(t, env);

  const killHost = () => creel.kill().then(() => (creel = serve(t, env)));
  const restartBroker = () => broker.stop().then(broker.start);
  const progress = [];
  for (const blow of [killHost, restartBroker, killHost, killHost]) {
    await reaches(stored() + 1);
    progress.push(stored());
    await blow();
  }
  assert.ok(progress.at(-1) < TOTAL - EACH, `The backlog ran out too soon: ${progress}.`);

  // Once more, while the last device is publishing.
  const publishing = publish(DEVICES.at(-1));
  await reaches(TOTAL - EACH + 1);
  await Promise.all([killHost(), publishing]);
  await reaches(TOTAL);

  const intact = `AND value = (at_ms - ${began}) / 100 / 1000.0 GROUP BY device`;
  assert.deepEqual(
    query("device, count(*) AS rows", "measurements", intact).map((row) => ({ ...row })),
    DEVICES.map((device) => ({ device, rows: EACH })),
  );
  assert.equal(stored(), TOTAL);
  const { telemetry } = JSON.parse(execFileSync(BINARY, ["call", "plant_status"], { env }));
  t.diagnostic(`Blows at ${progress.join(", ")}. ${JSON.stringify(telemetry)}`);
});
