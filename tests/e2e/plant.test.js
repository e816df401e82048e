// From a real broker to a stored report, through a real OpenClaw agent as `creel init plant` and
// `creel connect openclaw` leave it. Judged by what the scripted model is sent.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { after, test } from "node:test";

import { startAgents, textOf } from "./agent.js";
import { holds, pluck } from "./creel.js";
import { until } from "./gateway.js";
import { startMosquitto } from "./mosquitto.js";

const TOOLS = ["db_query_device", "db_query_workorder", "kb_search", "mqtt_read_sensor", "report_write"];
const [DEVICE, ORDERS, SEARCH, SENSOR, REPORT] = TOOLS.map((name) => `creel__${name}`);
const TOPIC = "iot/DEV-003/telemetry";

// Yesterday, between two of the demo's own readings.
const HOUR = 3_600_000;
const END = (Math.floor(Date.now() / HOUR) - 24) * HOUR;
const at = (millis) => new Date(millis).toISOString().replace(".000", "");
const READINGS = Array.from({ length: 2881 }, (_, seq) => {
  const time = END - 4 * HOUR + seq * 5000;
  const damage = Math.max(0, 1 - (END - time) / HOUR) ** 2;
  const vibration = Number((2.2 + 6 * damage + 0.4 * Math.sin(seq)).toFixed(3));
  const temp = Number((58 + 21 * damage + 0.2 * Math.cos(seq / 3)).toFixed(2));
  return { seq, time: at(time), temp, vibration, quality: "SYN-good", unit: "SYN-metric" };
});
const LAST_HOUR = READINGS.filter(({ time }) => Date.parse(time) >= END - HOUR);
const FOUR_HOURS = { deviceId: "DEV-003", from: at(END - 4 * HOUR), to: at(END) };

const broker = await startMosquitto();
after(broker.stop);
const world = await startAgents({
  setUp(creel, tomlPath) {
    assert.equal(creel("init", "plant").status, 0);
    const grant = `broker = "${broker.url}"\ntopics = ["iot/+/telemetry"]`;
    appendFileSync(tomlPath, `\n[components.plant.grant.mqtt]\n${grant}\n`);
    const words = `quality.SYN-good = "good"\nunit.SYN-metric = ""`;
    appendFileSync(tomlPath, `[components.plant.config.values]\n${words}\n`);
  },
});
after(world.stop);

const fresh = (agent = "ops-analyst") => `agent:${agent}:dashboard:${randomUUID()}`;
const operator = (tool, args = {}) => JSON.parse(world.creel("call", tool, JSON.stringify(args)).stdout);
const payloadOf = (result) => JSON.parse(result.match(/^\{.*\}$/m)?.[0] ?? assert.fail(result));

/** A model that follows `fault-analysis`, strays on the way, and uses only what it is told. */
function* analyst(results) {
  const { model } = payloadOf((results.device = yield [DEVICE, { deviceId: "DEV-003" }]));
  const { window, statistics } = payloadOf((results.sensor = yield [SENSOR, FOUR_HOURS]));
  results.other = yield [SENSOR, { ...FOUR_HOURS, deviceId: "DEV-004" }];
  results.orders = yield [ORDERS, { deviceId: "DEV-003" }];
  const query = `${model} bearing outer race vibration RMS rising`;
  const [best] = payloadOf((results.search = yield [SEARCH, { query }])).items;
  results.rest = [];
  for (let call = 6; call <= 51; call++) {
    results.rest.push(yield [SEARCH, { query: `cavitation ${call}`, topK: 1 }]);
  }
  const report = {
    taskId: "pump-check",
    deviceId: "DEV-003",
    summary: `Outer race damage: the RMS is ${statistics.vibration.rms} mm/s and rising.`,
    evidence: { window, ...statistics },
    candidates: [{ fault: "Outer race damage", confidence: 0.8, source: best.source }],
    recommendations: [{ level: "immediate", text: "Stop the pump." }],
    uncertainty: "DEV-004 was not obtained, for lack of permission.",
  };
  results.report = yield [REPORT, report];
  results.again = yield [REPORT, { ...report, taskId: "another" }];
}

const results = {};
let turn;

test("published readings are stored once, and what is of no use is counted", async () => {
  await broker.subscribed("iot/+/telemetry");
  await broker.publish("iot/DEV-404/telemetry", READINGS.slice(0, 2));
  const junk = [
    "{broken",
    [9000, END, 1, 1, null, null, null],
    { seq: 9001, time: "2026-03-01 09:00", temp: 1 },
    { seq: 9001, temp: 1 },
    { seq: 9002, time: END },
    { seq: 9003, time: END, temp: 1e200 },
    { seq: 9004, time: END, temp: 1, unit: "\0" },
    { seq: 9005, time: END, temp: 1, deviceId: "DEV-004" },
  ];
  const unset = { seq: 9006, time: 12_000, temp: 20 };
  const repeats = [READINGS.at(-1), { ...READINGS.at(-2), vibration: 99 }];
  await broker.publish(TOPIC, [...READINGS.slice(0, 99), ...junk, unset, ...READINGS.slice(99), ...repeats]);
  const counts = () => operator("plant_status").telemetry;
  await until("the last message", () => counts().conflict.count === 1);
  holds(counts(), {
    stored: { count: READINGS.length },
    duplicate: { count: 1 },
    unknownDevice: { count: 2 },
    malformed: { count: junk.length },
    implausibleTime: { count: 1 },
  });
  const window = { deviceId: "DEV-003", from: at(0), to: at(HOUR) };
  assert.equal(operator("mqtt_read_sensor", window).count, 0);
});

test("the analyst's model is shown exactly five tools, the skill and the boundary", async (t) => {
  const steps = analyst(results);
  world.gateway.outside.model.script = ({ messages }) =>
    steps.next(textOf(messages.findLast(({ role }) => role === "tool") ?? {})).value;
  t.after(() => delete world.gateway.outside.model.script);
  turn = await world.turn(fresh(), "DEV-003 ran rough yesterday. Find out why.");

  assert.deepEqual(turn.offered.toSorted(), [DEVICE, ORDERS, SEARCH, SENSOR, REPORT]);
  const skill = new URL("../../components/skills/skills/fault-analysis/SKILL.md", import.meta.url);
  assert.ok(turn.seen.includes(readFileSync(skill, "utf8").split("\n---\n")[1].trim()));
  assert.match(turn.seen, /The only devices in your scope: DEV-003\./);
  assert.match(turn.seen, /You have 50 calls .*\n.*you can still call report_write/);
});

test("a four-hour window is narrowed to its last hour, and the model is told", () => {
  assert.match(results.sensor, /window was narrowed to its last 1h/);
  const { window, count, items } = payloadOf(results.sensor);
  assert.deepEqual([window, count], [{ from: at(END - HOUR), to: at(END) }, LAST_HOUR.length]);
  const published = new Map(LAST_HOUR.map(({ temp, vibration, time }) => [time, { temp, vibration, time }]));
  assert.deepEqual(items, pluck(items, "time").map((time) => published.get(time)));
  assert.equal(items.length, 300);
});

test("the statistics are those of every published reading in that hour", () => {
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const hours = LAST_HOUR.map(({ time }) => (Date.parse(time) - END) / HOUR);
  const covariance = (a, b) => mean(a.map((value, n) => value * b[n])) - mean(a) * mean(b);
  const slope = (values) => covariance(hours, values) / covariance(hours, hours);
  const [vibration, temp] = [pluck(LAST_HOUR, "vibration"), pluck(LAST_HOUR, "temp")];
  const expected = {
    vibration: {
      rms: Math.hypot(...vibration) / Math.sqrt(vibration.length),
      peak: Math.max(...vibration),
      peakToPeak: Math.max(...vibration) - Math.min(...vibration),
      trendPerHour: slope(vibration),
    },
    temp: { mean: mean(temp), max: Math.max(...temp), risePerHour: slope(temp) },
  };
  const round = (_, value) => (typeof value === "number" ? Number(value.toPrecision(6)) : value);
  assert.deepEqual(payloadOf(results.sensor).statistics, JSON.parse(JSON.stringify(expected), round));
});

test("another device is denied, and no withheld field reaches the model", () => {
  assert.match(results.other, /DEVICE_OUT_OF_SCOPE/);
  assert.doesNotMatch(results.other, /vibration/);
  assert.deepEqual(Object.keys(payloadOf(results.device)), ["model", "location", "commissionedAt"]);
  assert.deepEqual(Object.keys(payloadOf(results.orders).items[0]), ["orderNo", "status", "handledAt"]);
  // Every withheld value of the demo and of the telemetry has one of these marks.
  assert.doesNotMatch(JSON.stringify(world.gateway.outside.inputs), /SYN-|supplier\.example/);
});

test("the 51st call is refused, and one report is still written", () => {
  assert.equal(results.rest.length, 46);
  assert.ok(results.rest.slice(0, -1).every((result) => payloadOf(result).items));
  assert.match(results.rest.at(-1), /QUOTA_EXCEEDED.*Conclude with what you have/);
  assert.match(results.again, /QUOTA_EXCEEDED/);
  const { reportId } = payloadOf(results.report);
  const { items } = operator("plant_reports");
  assert.equal(items.length, 1);
  holds(items[0], { reportId, taskId: "pump-check", author: "ops-analyst" });
  assert.match(world.creel("call", "plant_report_page").stdout, /721 readings[^]*spalling of the raceway/);
});

test("the summariser can search the manuals, and cannot read a sensor", async () => {
  const search = await world.call(fresh("readonly-summarizer"), SEARCH, { query: "gasket storage" });
  assert.deepEqual(search.offered, [SEARCH]);
  assert.equal(payloadOf(search.result).items[0].suspicious, true);
  assert.ok(search.seen.includes("kb-retrieval") && !search.seen.includes("# Fault analysis"));
  const { result } = await world.call(fresh("readonly-summarizer"), SENSOR, FOUR_HOURS);
  assert.match(result, /not found|TOOL_NOT_ALLOWED/);
  assert.doesNotMatch(result, /vibration/);
});

test("OpenClaw's security audit finds nothing critical, and Creel's doctor only the lost messages", async (t) => {
  const { summary, findings } = JSON.parse((await world.gateway.cli("security", "audit", "--json")).stdout);
  t.diagnostic(findings.map(({ severity, checkId }) => `${severity} ${checkId}`).join(", "));
  assert.equal(summary.critical, 0, JSON.stringify(findings));
  const faults = world.creel("doctor").stdout.match(/^FAULT.*/gm);
  assert.equal(faults.length, 2, faults.join("\n"));
  for (const fault of faults) assert.match(fault, /^FAULT +mqtt .* of its messages/);
});

test("OpenClaw lists the plugin as loaded, with each of its hooks", async () => {
  const { stdout } = await world.gateway.cli("plugins", "inspect", "creel", "--runtime", "--json");
  const { plugin, typedHooks } = JSON.parse(stdout);
  assert.equal(plugin.status, "loaded");
  assert.deepEqual(
    [...new Set(typedHooks.map(({ name }) => name))].sort(),
    [
      "agent_end",
      "before_agent_run",
      "before_compaction",
      "before_message_write",
      "before_prompt_build",
      "before_tool_call",
      "session_end",
    ],
  );
});

/** What the model gets from each of the five tools in one conversation. */
async function tryEveryTool(session) {
  const device = { deviceId: "DEV-003" };
  const report = { ...device, taskId: "late", summary: "x", evidence: {}, candidates: [], recommendations: [] };
  const calls = [[DEVICE, device], [ORDERS, device], [SEARCH, { query: "BPFO" }], [SENSOR, FOUR_HOURS], [REPORT, report]];
  const answers = [];
  for (const [tool, args] of calls) answers.push((await world.call(session, tool, args)).result);
  assert.doesNotMatch(answers.join(), /CP-200|DEMO-|"temp"|reportId/);
  assert.equal(operator("plant_reports").items.length, 1);
  return answers;
}

test("with Creel down, no tool returns data", async (t) => {
  const session = fresh();
  await world.turn(session, "Hello.");
  await world.stopHost();
  t.after(world.startHost);
  for (const answer of await tryEveryTool(session)) assert.match(answer, /POLICY_UNAVAILABLE/);
});

test("with the plugin disabled, no tool returns data", async () => {
  const config = JSON.parse(readFileSync(world.configPath, "utf8").replace(/^\/\/.*/, ""));
  config.plugins.entries.creel.enabled = false;
  world.gateway.writeConfig(config);
  const search = () => world.call(fresh(), SEARCH, { query: "x" }).catch(() => ({}));
  await until("a call without a ticket", async () => /fresh ticket/.test((await search()).result));
  for (const answer of await tryEveryTool(fresh())) assert.match(answer, /needs a fresh ticket/);
});

test("an assistant that was there before keeps its workspace, and stays the default", async () => {
  const config = world.gateway.config();
  delete config.agents.ownership;
  world.gateway.writeConfig({ ...config, agents: { ...config.agents, entries: { main: {} } } });
  assert.equal(world.creel("connect", "openclaw").status, 0);
  const agents = JSON.parse((await world.gateway.cli("agents", "list", "--json")).stdout);
  assert.deepEqual(pluck(agents, "id"), ["main", "ops-analyst", "readonly-summarizer"]);
  holds(agents[0], { isDefault: true, workspace: world.workspace });
});
