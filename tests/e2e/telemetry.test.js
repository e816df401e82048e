// Devices as they really behave, through Mosquitto in both versions of MQTT.
import assert from "node:assert/strict";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { holds, newHome, pluck } from "./creel.js";
import { until } from "./gateway.js";
import { onlyOldVersion, startMosquitto } from "./mosquitto.js";
import { creel, startReplica } from "./replica.js";

const TOPIC = "iot/DEV-003/telemetry";
const HOUR = { deviceId: "DEV-003", from: "2026-03-01T09:00:00Z", to: "2026-03-01T10:00:00Z" };
const minute = (count) => Date.parse(HOUR.from) + count * 60_000;

async function plant(t, version) {
  const [broker, env] = [await startMosquitto(), newHome()];
  t.after(broker.stop);
  const call = async (tool, args = {}) =>
    JSON.parse(await creel(env, "call", tool, JSON.stringify(args)));
  const configure = (toml) => appendFileSync(join(env.CREEL_HOME, "creel.toml"), `\n${toml}\n`);
  await creel(env, "init", "plant", "--no-demo");
  writeFileSync(join(env.CREEL_HOME, "import/devices.csv"), "deviceId,model\nDEV-003,M-1");
  await call("plant_import_devices", { file: "devices.csv" });
  const url = version === "5" ? broker.url : await onlyOldVersion(t, broker);
  configure(`[components.plant.grant.mqtt]\nbroker = "${url}"\ntopics = ["iot/#", "site/#"]`);
  async function serve() {
    const server = await startReplica(env);
    t.after(server.kill);
    const says = (words) => server.log.some(({ message }) => words.test(message));
    await until("it subscribes", () => says(new RegExp(`hears .* in MQTT ${version}\\.$`)));
    return { ...server, says };
  }
  const doctor = () =>
    creel(env, "doctor", "--mock").then(
      () => "no fault",
      ({ stdout }) => stdout.replaceAll(/\s+/g, " "),
    );
  return { broker, env, call, configure, serve, doctor };
}

for (const version of ["5", "3.1.1"]) {
  test(`in MQTT ${version}, devices that restart, repeat and come late lose and double nothing`, async (t) => {
    const { broker, call, serve, doctor } = await plant(t, version);
    const first = await serve();
    const restarting = [60, 65, 70, 75, 80, 85].map((temp, at) => ({
      seq: at % 3,
      time: minute(10 + at),
      temp,
    }));
    await broker.publish(TOPIC, restarting.slice(0, 3));
    await first.kill();
    await broker.publish(TOPIC, [
      ...restarting,
      { time: minute(20) / 1000, temperature: "71.2", quality: 192 },
      { ts: minute(21), data: { temp: { value: 160.7, unit: "°F" } } },
      { timestamp: new Date(minute(0)), Temp: 50 },
      { time: minute(22), temp: -9999, quality: "Bad" },
    ]);
    await serve();
    const read = () => call("mqtt_read_sensor", HOUR);
    await until("the last message", async () => (await read()).statistics.badQuality);
    assert.deepEqual(pluck((await read()).items, "temp"), [50, 60, 65, 70, 75, 80, 85, 71.2, 71.5]);
    const { metrics } = await call("plant_trend", { deviceId: "DEV-003" });
    holds(metrics.temp, { count: 9, badQuality: 1, max: 85 });
    assert.equal(await doctor(), "no fault");
  });

  test(`in MQTT ${version}, what is not stored shows everywhere, and a mapping recovers it`, async (t) => {
    const { broker, env, call, configure, serve, doctor } = await plant(t, version);
    const server = await serve();
    const bearer = await creel(env, "token", "--bearer");
    const shows = (line) =>
      until(line, async () => (await server.metrics(bearer)).includes(`\ncreel_mqtt_${line}\n`));

    await broker.publish(TOPIC, ["{broken", "{broken"]);
    await shows('storing{component="plant"} 0');
    assert.match(await doctor(), /stores no messages.*iot\/DEV-003\/telemetry.*not the JSON/);

    await broker.publish("iot/DEV-404/telemetry", [{ time: minute(3), temp: 1 }]);
    await broker.publish("site/pump/data", [{ when: minute(1), T1: 160.7 }]);
    await broker.publish(TOPIC, [
      { time: minute(0), temp: 60 },
      { time: minute(0), temp: 61 },
      { time: 12, temp: 62 },
      { time: minute(2), temp: 63, unit: "Grad" },
    ]);
    await shows('discarded_total{component="plant"} 4');
    await shows('set_aside{component="plant"} 3');
    await shows('storing{component="plant"} 1');
    const causes = [/not the JSON/, /DEV-404/, /no known form/, /same device and time/, /before 2000/, /Grad/];
    for (const cause of causes) await until(`${cause} in the log`, () => server.says(cause));
    assert.match(await doctor(), /could not store 3 .*Grad.*has had 4 of its messages discarded/);

    configure(`[components.plant.config]
      topics = ["site/{device}/data"]
      names = { when = "time", T1 = { metric = "temp", unit = "°F" } }
      values = { deviceId = { pump = "DEV-003", DEV-404 = "DEV-003" }, unit.Grad = "°C" }`);
    await shows('set_aside{component="plant"} 0');
    const { items } = await call("mqtt_read_sensor", HOUR);
    assert.deepEqual(pluck(items, "temp"), [60, 71.5, 63, 1]);
  });
}
