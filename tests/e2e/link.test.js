// Pairing, identity and transports, against a gateway that approves no device by itself.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { parseEnv } from "node:util";

import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { BINARY, connect, holds, newHome, pluck, startCreel, variablesFor } from "./creel.js";
import { OLD, freePort, startGateway, until } from "./gateway.js";
import { connectPeer, newDevice } from "./peer.js";

const gateway = await startGateway({ manualPairing: true });
after(gateway.stop);
const home = newHome();
const creel = await startCreel(home);
after(creel.close);
const { call, fails } = creel;

async function another(t, env, args) {
  const other = await startCreel(env, args);
  t.after(other.close);
  return other;
}

const exportIdentity = () =>
  parseEnv(execFileSync(BINARY, ["export-identity"], { env: home, cwd: home.HOME }).toString());

const pendingRequest = (device, options) =>
  connectPeer(gateway, { device, ...options }).then(
    assert.fail,
    (error) => error.details.requestId,
  );

test("a new user sets up, is shown a pairing id, and is approved", async () => {
  holds(await call("device_status"), { connected: false, paired: false });
  await call("setup", { gatewayUrl: gateway.url, gatewayToken: gateway.token });
  const { paired, pendingPairing, nextStep } = await call("device_status");
  assert.equal(paired, false);
  assert.ok(nextStep.includes(pendingPairing.requestId), nextStep);
  await fails("cron_list", {}, /^PAIRING_REQUIRED/);

  await gateway.cli("devices", "approve", pendingPairing.requestId);
  holds(await call("device_status"), {
    paired: true,
    pendingPairing: null,
    scopes: ["operator.admin"],
  });
});

test("a job is added, listed, run and removed", async () => {
  const { id } = await call("cron_add_daily", {
    name: "report",
    hour: 7,
    message: 'Say: "All is well."',
  });
  assert.ok(pluck((await call("cron_list")).jobs, "id").includes(id));
  const { cursor } = await call("events_wait", { timeoutMs: 0 });
  await call("cron_run", { id });
  const { events } = await call("events_wait", {
    cursor,
    match: { action: "finished" },
    timeoutMs: 90_000,
  });
  holds(events, [{ event: "cron", payload: { jobId: id, status: "ok", summary: "All is well." } }]);
  await call("cron_remove", { id });
  assert.ok(!pluck((await call("cron_list")).jobs, "id").includes(id));
});

test("after a restart the next call works, and a cursor says that events were missed", async () => {
  const { cursor } = await call("events_wait", { timeoutMs: 0 });
  await gateway.restart();
  holds(await call("cron_status"), { enabled: true });
  holds(await call("events_wait", { cursor, timeoutMs: 0 }), { missed: true });
});

test("other devices' requests are announced, approved and rejected", async () => {
  const [welcome, unwelcome] = [newDevice(), newDevice()];
  const { cursor } = await call("events_wait", { timeoutMs: 0 });
  const requestId = await pendingRequest(welcome);
  holds(await call("events_wait", { cursor }), {
    events: [{ event: "device.pair.requested", payload: { requestId } }],
  });
  await call("device_pair_approve", { requestId });
  await call("device_pair_reject", { requestId: await pendingRequest(unwelcome) });
  const { pending, paired } = await call("device_pair_list");
  assert.deepEqual(pending, []);
  assert.ok(pluck(paired, "deviceId").includes(welcome.deviceId));
  assert.ok(!pluck(paired, "deviceId").includes(unwelcome.deviceId));
});

test("a caller scoped to one device is shown no other", async (t) => {
  const { deviceId } = await call("device_status");
  const toml = `[profiles.own]\ntools = ["*"]\nscope = { devices = ["${deviceId}"] }`;
  const env = { ...newHome(toml), ...exportIdentity(), OPENCLAW_GATEWAY_URL: gateway.url };
  const scoped = await another(t, env, ["--profile", "own"]);
  const listed = async (client) =>
    pluck((await client.call("device_pair_list")).paired, "deviceId");
  assert.deepEqual(await listed(scoped), [deviceId]);
  const other = (await listed(creel)).find((id) => id !== deviceId);
  await scoped.fails("device_pair_remove", { deviceId: other }, /^DEVICE_OUT_OF_SCOPE/);
});

test("an exported identity works from the environment alone, and is not written down", async (t) => {
  const { OPENCLAW_DEVICE_PRIVATE_KEY, OPENCLAW_DEVICE_TOKEN } = exportIdentity();
  const identity = { OPENCLAW_DEVICE_PRIVATE_KEY, OPENCLAW_DEVICE_TOKEN };
  const env = { ...newHome(), ...identity, OPENCLAW_GATEWAY_URL: gateway.url };
  const headless = await another(t, env);
  const { deviceId } = await call("device_status");
  holds(await headless.call("health"), { ok: true, paired: true, deviceId });
  await headless.close();
  for (const file of readdirSync(env.HOME, { recursive: true, withFileTypes: true })) {
    const text = file.isFile() ? readFileSync(join(file.parentPath, file.name), "latin1") : "";
    assert.ok(
      Object.values(identity).every((secret) => !text.includes(secret)),
      file.name,
    );
  }
});

test("openclaw-control-mcp's store is imported with no new pairing, and left as it was", async (t) => {
  const { key, ...device } = newDevice();
  const asItConnects = { device: { ...device, key }, id: "openclaw-ios", mode: "ui" };
  await call("device_pair_approve", {
    requestId: await pendingRequest(asItConnects.device, asItConnects),
  });
  const { hello, close } = await connectPeer(gateway, asItConnects);
  close();
  const { deviceToken: token, role, scopes } = hello.auth;
  const gatewayId = createHash("sha256").update(gateway.url).digest("hex").slice(0, 16);
  const store = JSON.stringify({
    version: 2,
    device: { ...device, createdAtMs: 1 },
    tokens: { [gatewayId]: { token, role, scopes, savedAtMs: 1 } },
    configs: { work: { gatewayUrl: gateway.url, gatewayToken: gateway.token, savedAtMs: 1 } },
    defaultInstance: "work",
  });
  const env = newHome();
  env.OPENCLAW_CONTROL_HOME = join(env.HOME, "theirs");
  mkdirSync(env.OPENCLAW_CONTROL_HOME);
  const path = join(env.OPENCLAW_CONTROL_HOME, "store.json");
  writeFileSync(path, store, { mode: 0o600 });

  const moved = await another(t, env);
  holds(await moved.call("device_status"), {
    instance: "work",
    paired: true,
    deviceId: device.deviceId,
  });
  assert.deepEqual((await moved.call("device_pair_list")).pending, []);
  assert.equal(readFileSync(path, "utf8"), store);
});

test("rotating this device's own token keeps it connected, and shows the token to no one", async (t) => {
  const before = exportIdentity().OPENCLAW_DEVICE_TOKEN;
  // Without the shared token, the new device token is the only way back in.
  await call("setup", { gatewayUrl: gateway.url });
  const { deviceId } = await call("device_status");
  const rotated = await call("device_token_rotate", { deviceId });
  holds(await call("cron_status"), { enabled: true });
  const now = exportIdentity().OPENCLAW_DEVICE_TOKEN;
  assert.notEqual(now, before);
  assert.ok(!JSON.stringify(rotated).includes(now));
  holds(await (await another(t, home)).call("cron_status"), { enabled: true });
});

test("`instance` sends each call to its own gateway", async (t) => {
  const old = await startGateway({ version: OLD });
  t.after(old.stop);
  await call("setup", { instance: "old", gatewayUrl: old.url, gatewayToken: old.token });
  await call("cron_add_every", {
    instance: "old",
    name: "only-there",
    intervalHours: 9,
    message: "Hello.",
  });
  const found = async (instance) =>
    (await call("cron_list", { instance, query: "only-there" })).jobs.length;
  assert.deepEqual([await found("old"), await found(undefined)], [1, 0]);
  await call("setup_select_default", { instance: "old" });
  holds(await call("introspect"), { serverVersion: OLD, protocol: 3 });
  await call("setup_select_default", { instance: "default" });
  await call("setup_clear", { instance: "old" });
  await fails("cron_list", { instance: "old" }, /old/);
});

test("the official client works over HTTP, with the bearer and not without", async (t) => {
  const [port, bearer] = [await freePort(), randomUUID()];
  const env = { ...home, ...variablesFor(gateway), OPENCLAW_HTTP_BEARER: bearer };
  const server = spawn(BINARY, ["--http", `--http-port=${port}`], {
    env,
    cwd: home.HOME,
    stdio: "ignore",
  });
  t.after(() => server.kill());
  const url = new URL(`http://127.0.0.1:${port}/mcp`);
  await until("the HTTP server", () => fetch(new URL("/health", url)).catch(() => false));
  const withBearer = (value) =>
    connect(
      new StreamableHTTPClientTransport(url, {
        requestInit: { headers: { authorization: `Bearer ${value}` } },
      }),
    );

  await assert.rejects(withBearer("wrong"), { code: 401 });
  const remote = await withBearer(bearer);
  t.after(remote.close);
  assert.ok((await remote.client.listTools()).tools.length >= 143);
  const turn = { message: 'Say: "Over HTTP."', waitMs: 90_000 };
  holds(await remote.call("agent", turn), { status: "ok", reply: "Over HTTP." });
});
