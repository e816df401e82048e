// A throw-away OpenClaw gateway on loopback.
//
// As a command, it starts one, prints {"url", "token"} on one line, and stops it when stdin closes:
//   . tests/setup/node.sh && install_openclaw 2026.9.6 && node tests/e2e/gateway.js [VERSION]
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { startOutside } from "./outside.js";

export const CURRENT = "2026.9.6";
export const OLD = "2026.4.12";
export const ROOT = join(import.meta.dirname, "../..");

export const packageOf = (version) =>
  join(ROOT, `target/tools/openclaw-${version}/node_modules/openclaw`);

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(what, probe, seconds = 60) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(200)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

function configuration({ version, manualPairing, state, port, token, outside }) {
  const model = { id: "parrot", name: "Parrot", contextWindow: 200_000, maxTokens: 1000 };
  const scripted = {
    baseUrl: `${outside.url}/v1`,
    apiKey: "unused",
    api: "openai-completions",
    models: [model],
  };
  return {
    gateway: {
      mode: "local",
      bind: "loopback",
      port,
      auth: { mode: "token", token },
      controlUi: { enabled: false },
      ...(manualPairing && { nodes: { pairing: { autoApproveLocal: false } } }),
    },
    models: {
      providers: { scripted },
      ...(version !== OLD && { catalogRefresh: { enabled: false } }),
    },
    agents: {
      defaults: {
        workspace: join(state, "workspace"),
        model: { primary: "scripted/parrot" },
        heartbeat: { every: "0m" },
        sandbox: { mode: "off" },
      },
    },
    discovery: { mdns: { mode: "off" } },
    update: { checkOnStart: false },
    browser: { enabled: false },
    plugins: { enabled: false },
    logging: { file: join(state, "gateway.jsonl") },
  };
}

/** Nothing of the caller's environment gets through, so no provider's key can. */
function environment(state, outside) {
  return {
    PATH: process.env.PATH,
    HOME: join(state, "home"),
    TMPDIR: join(state, "tmp"),
    OPENCLAW_STATE_DIR: state,
    OPENCLAW_CONFIG_PATH: join(state, "openclaw.json"),
    OPENCLAW_CLAWHUB_URL: outside.url,
    OPENCLAW_DISABLE_BONJOUR: "1",
    OPENCLAW_EXEC_SHELL_SNAPSHOT: "0",
    OPENCLAW_NO_AUTO_UPDATE: "1",
    OPENCLAW_NO_RESPAWN: "1",
    OPENCLAW_OFFLINE: "1",
    OPENCLAW_SKIP_CHANNELS: "1",
    NODE_USE_ENV_PROXY: "1",
    HTTPS_PROXY: outside.url,
    NO_PROXY: "127.0.0.1",
    DO_NOT_TRACK: "1",
    NO_COLOR: "1",
  };
}

/** `prepare` gets the path of the configuration, and may change it before the start. */
export async function startGateway({ version = CURRENT, manualPairing = false, prepare } = {}) {
  const state = mkdtempSync(join(tmpdir(), "creel-gateway-"));
  const [port, outside] = [await freePort(), await startOutside()];
  const token = randomBytes(24).toString("hex");
  const env = environment(state, outside);
  const [program, log] = [join(packageOf(version), "openclaw.mjs"), join(state, "gateway.log")];
  for (const directory of [env.HOME, env.TMPDIR]) mkdirSync(directory);
  const writeConfig = (config) => writeFileSync(env.OPENCLAW_CONFIG_PATH, JSON.stringify(config));
  writeConfig(configuration({ version, manualPairing, state, port, token, outside }));
  await prepare?.(env.OPENCLAW_CONFIG_PATH);

  let child;
  const running = () => child.exitCode === null && child.signalCode === null;
  const kill = (signal) => running() && process.kill(-child.pid, signal);
  const abandon = () => kill("SIGKILL");

  async function launch() {
    const output = openSync(log, "a");
    // A group of its own, so that its helpers end with it.
    const options = { env, cwd: state, detached: true, stdio: ["ignore", output, output] };
    child = spawn(process.execPath, [program, "gateway", "run"], options);
    closeSync(output);
    const ready = () => {
      if (!running()) throw new Error(`The gateway exited:\n${readFileSync(log, "utf8")}`);
      return fetch(`http://127.0.0.1:${port}/readyz`).then(
        ({ ok }) => ok,
        () => false,
      );
    };
    await until("the gateway to be ready", ready, 180);
  }

  const halt = async (signal) => kill(signal) && (await once(child, "exit"));

  /** `meanwhile` runs while the gateway is down. One that does not stop when asked is killed. */
  async function restart(meanwhile) {
    const overdue = setTimeout(abandon, 30_000);
    await halt("SIGTERM");
    clearTimeout(overdue);
    meanwhile?.();
    await launch();
  }

  async function stop() {
    await halt("SIGKILL");
    outside.stop();
    rmSync(state, { recursive: true, force: true, maxRetries: 5 });
  }

  process.once("exit", abandon);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
  await launch().catch((error) => stop().then(() => Promise.reject(error)));
  return {
    url: `ws://127.0.0.1:${port}`,
    token,
    state,
    outside,
    stop,
    restart,
    /** Runs OpenClaw's own command line against this gateway. */
    cli: (...words) =>
      promisify(execFile)(process.execPath, [program, ...words], { env, cwd: state }),
    writeConfig,
    /** The configuration as it is on disk, with its secrets. */
    config: () => JSON.parse(readFileSync(env.OPENCLAW_CONFIG_PATH, "utf8")),
  };
}

if (import.meta.main) {
  const { url, token, stop } = await startGateway({ version: process.argv[2] });
  console.log(JSON.stringify({ url, token }));
  await once(process.stdin.resume(), "end");
  await stop();
}
