// The plant pack with its records in PostgreSQL, beside the same pack on SQLite.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { holds, newHome } from "./creel.js";
import { ROOT, until } from "./gateway.js";
import { startMosquitto } from "./mosquitto.js";
import { startPostgres } from "./postgres.js";
import { creel, startReplica } from "./replica.js";

let postgres;
before(async () => (postgres = await startPostgres()));
after(() => postgres?.stop());

/** A home as `creel init plant` leaves it, on the database at `url` if there is one. */
async function plant(url) {
  const env = newHome();
  await creel(env, "init", "plant", "--no-demo");
  const file = join(env.CREEL_HOME, "creel.toml");
  const grant = `sql.plant = { url = "${url}", writable = true }`;
  if (url) writeFileSync(file, readFileSync(file, "utf8").replace(/^sql\.plant = .*/m, grant));
  const call = (tool, args = {}) =>
    creel(env, "call", tool, JSON.stringify(args)).then(JSON.parse, ({ stdout }) => stdout);
  function load(kind, lines) {
    writeFileSync(join(env.CREEL_HOME, "import/file.csv"), lines.join("\n"));
    return call(`plant_import_${kind}`, { file: "file.csv" });
  }
  return { env, file, call, load };
}

const DEVICES = ["deviceId,model,location", "DEV-003,CP-200,北区", "DEV-004,F-1,"];
const START = Date.parse("2026-03-01T09:00:00Z");
const HOUR = { from: "2026-03-01T09:00:00Z", to: "2026-03-01T10:00:00Z" };
const REPORT = {
  taskId: "T-17",
  deviceId: "DEV-003",
  summary: "轴承 is failing.",
  evidence: { rms: 4.9, window: HOUR },
  candidates: [{ fault: "Outer race damage", confidence: 0.8, source: "Manual · fragment #1" }],
  recommendations: [{ level: "immediate", text: "Stop the pump." }],
};

test("imports, reads and reports give the same answers on both engines", async () => {
  const database = postgres.database("plant");
  const device = { deviceId: "DEV-003" };
  const readings = Array.from({ length: 5000 }, (_, n) =>
    ["DEV-003", START + n * 700, n % 9 ? 60 + n / 400 : "", n % 2 ? 3 : -4.25].join(),
  );
  const orders = Array.from({ length: 12 }, (_, n) => `DEV-003,W${n},closed,2026-01-${n + 10}`);
  async function story({ call, load }) {
    const answers = [
      await call("plant_status"),
      await load("devices", DEVICES),
      await load("devices", [...DEVICES.slice(0, 2), "DEV-004,F-2,south"]),
      await load("workorders", ["device,order,status,handled", ...orders, "DEV-003,W99,open,"]),
      await load("readings", ["deviceId,time,temp,vibration", ...readings]),
      await load("readings", ["deviceId,time,temp,vibration", ...readings.slice(0, 10)]),
      await load("readings", ["deviceId,time,temp,Pressure (psi)", `DEV-003,${START},Bad,9`]),
      await load("readings", ["deviceId,time,vibration", `DEV-003,${START},0.5`]),
      await call("plant_trend", device),
      await call("db_query_device", device),
      await call("db_query_device", { deviceId: "DEV-003' OR ''='" }),
      await call("db_query_workorder", { ...device, status: "all", limit: 5 }),
      await call("db_query_workorder", { ...device, status: "open" }),
      await call("mqtt_read_sensor", { ...device, ...HOUR, limit: 20 }),
      await call("mqtt_read_sensor", { deviceId: "DEV-004", ...HOUR }),
    ];
    assert.ok((await call("report_write", REPORT)).reportId);
    assert.match(await call("report_write", REPORT), /^CONFLICT/);
    assert.equal((await call("plant_reports", device)).items.length, 1);
    return [...answers, await call("plant_status")];
  }
  const [onSqlite, onPostgres] = [await plant(), await plant(database.url)];
  const expected = await story(onSqlite);
  holds(expected.at(-1), { devices: 2, workOrders: 13, readings: 9446, reports: 1 });
  assert.deepEqual(await story(onPostgres), expected);
  assert.match(await creel(onPostgres.env, "call", "plant_report_page"), /<svg/);
});

test("the released version's tables read the same before and after telemetry moves them", async (t) => {
  const [database, broker] = [postgres.database("released"), await startMosquitto()];
  t.after(broker.stop);
  const dump = readFileSync(join(ROOT, "tests/blackbox/plant/files/released-plant.sql"), "utf8");
  database.sql(`SET ROLE released; ${dump}`);
  const { env, file, call } = await plant(database.url);
  const device = { deviceId: "DEV-003" };
  const answers = async () => [
    await call("mqtt_read_sensor", { ...device, ...HOUR }),
    await call("plant_trend", device),
    await call("db_query_workorder", device),
    await creel(env, "call", "plant_report_page"),
  ];
  const before = await answers();
  holds(before[0], { count: 6, statistics: { vibration: { peak: 12.7 } } });

  const grant = `broker = "${broker.url}"\ntopics = ["iot/+/telemetry"]`;
  appendFileSync(file, `\n[components.plant.grant.mqtt]\n${grant}\n`);
  const replica = await startReplica(env);
  t.after(replica.kill);
  await broker.subscribed("iot/+/telemetry");
  await broker.publish("iot/DEV-003/telemetry", [{ time: "2026-03-01T09:11:00Z", temp: 72 }]);
  await until("the repeat", async () => (await call("plant_status")).telemetry.duplicate.count);
  assert.deepEqual(await answers(), before);
  holds(await call("plant_status"), { devices: 2, workOrders: 2, readings: 15, reports: 1 });
  assert.throws(() => database.sql("SELECT FROM readings"), /does not exist/);
});

test("retention leaves the summaries, and an hour that it has emptied takes no repeat", async () => {
  const { file, call, load } = await plant(postgres.database("retained").url);
  appendFileSync(file, `\n[components.plant.config]\nretention = "30d"\n`);
  await load("devices", DEVICES);
  const lines = ["deviceId,time,temp", `DEV-003,${START},60`];
  holds(await load("readings", lines), { added: 1 });
  holds(await load("readings", lines), { added: 0, expired: 1 });
  holds(await call("plant_status"), { readings: 0 });
  holds(await call("plant_trend", { deviceId: "DEV-003" }), { metrics: { temp: { count: 1 } } });
});

test("two replicas store each message once, through a crash of the database", async (t) => {
  const [database, broker] = [postgres.database("telemetry"), await startMosquitto()];
  t.after(broker.stop);
  const homes = [await plant(database.url), await plant(database.url)];
  await homes[0].load("devices", DEVICES);
  for (const { env, file } of homes) {
    const grant = `broker = "${broker.url}"\ntopics = ["iot/+/telemetry"]`;
    appendFileSync(file, `\n[components.plant.grant.mqtt]\n${grant}\n`);
    const replica = await startReplica(env);
    t.after(replica.kill);
    await until("it subscribes", () => replica.log.some(({ message }) => /hears/.test(message)));
  }
  const publish = (from) =>
    broker.publish(
      "iot/DEV-003/telemetry",
      Array.from({ length: 2000 }, (_, n) => ({
        seq: from + n,
        time: START + from + n,
        temp: 70,
        vibration: 4.5,
      })),
    );
  const stores = (count) =>
    until(
      `${count} readings`,
      async () => (await homes[0].call("plant_status")).readings === 2 * count,
    );

  await publish(0);
  await stores(2000);
  postgres.crash();
  await publish(2000).finally(postgres.restart);
  await stores(4000);
  holds(await homes[1].call("mqtt_read_sensor", { deviceId: "DEV-003", ...HOUR }), { count: 4000 });
});

test("a role that loses a privilege finds no empty plant, and sets no message aside", async (t) => {
  const [database, broker] = [postgres.database("revoked"), await startMosquitto()];
  t.after(broker.stop);
  const { env, file, call, load } = await plant(database.url);
  await load("devices", DEVICES);
  database.sql("REVOKE SELECT ON plant_schema FROM revoked");
  assert.match(await call("db_query_device", { deviceId: "DEV-003" }), /^CAPABILITY_DENIED/);

  database.sql("GRANT SELECT ON plant_schema TO revoked; REVOKE INSERT ON measurements FROM revoked");
  const grant = `broker = "${broker.url}"\ntopics = ["iot/+/telemetry"]`;
  appendFileSync(file, `\n[components.plant.grant.mqtt]\n${grant}\n`);
  const replica = await startReplica(env);
  t.after(replica.kill);
  const says = (words) => replica.log.some(({ message }) => words.test(message));
  await until("it subscribes", () => says(/hears/));
  await broker.publish("iot/DEV-003/telemetry", [{ seq: 1, time: START, temp: 70 }]);
  await until("it is refused", () => says(/permission denied/));
  assert.ok(says(/stores no messages for now/));
  database.sql("GRANT INSERT ON measurements TO revoked");
  await until("it is stored", async () => (await call("plant_status")).readings === 1);
});
