// Runs Creel for as long as the gateway runs, and again whenever it ends.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * @typedef {{ command: string[], env?: Record<string, string> }} Start
 * @typedef {{ info(line: string): void, error(line: string): void }} Logger
 */

const MIN_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5000;

/** A host that ran for this long did not fail to start, and is restarted at once. */
const STEADY_MS = 5000;

/** How often to look whether a host that someone else runs is still there. */
const WATCH_MS = 1000;

/** Creel gives its calls ten seconds to finish. */
const STOP_TIMEOUT_MS = 12_000;

/** How long a stop waits for the last events of the turns that are ending. */
const DRAIN_MS = 3000;

/**
 * Each copy of the plugin that OpenClaw loads shares this.
 * @type {{ hasStopped?: boolean }}
 */
export const service = (/** @type {any} */ (globalThis)[Symbol.for("creel.service")] ??= {});

/** The gateway's other variables of this kind would be taken for Creel's own settings. */
const FOREIGN = /^OPENCLAW_(?!CONFIG_PATH$|HOME$|STATE_DIR$)/;

/** @param {string} url */
const isServed = (url) =>
  fetch(`${url}/health`, { signal: AbortSignal.timeout(WATCH_MS) }).then(
    ({ ok }) => ok,
    () => false,
  );

/**
 * The host ends when its input does, which is also when the gateway is killed.
 * @param {Start} start
 * @param {Logger} logger
 * @param {AbortSignal} stopped
 */
async function runOnce({ command: [program, ...words], env }, logger, stopped) {
  const inherited = Object.entries(process.env).filter(([name]) => !FOREIGN.test(name));
  const host = spawn(program, [...words, "--until-input-ends"], {
    cwd: import.meta.dirname,
    env: { ...Object.fromEntries(inherited), ...env },
    stdio: ["pipe", "ignore", "pipe"],
  });
  createInterface({ input: host.stderr }).on("line", (line) => logger.info(line));
  const stop = () => {
    host.stdin.destroy();
    setTimeout(() => host.kill("SIGKILL"), STOP_TIMEOUT_MS).unref();
  };
  stopped.addEventListener("abort", stop);
  const cause = await once(host, "exit").then(([status, signal]) => signal ?? `status ${status}`, String);
  stopped.removeEventListener("abort", stop);
  if (!stopped.aborted) logger.error(`Creel ended (${cause}), and will be started again.`);
}

/**
 * @param {string} url
 * @param {Start} start
 * @param {Logger} logger
 * @param {AbortSignal} stopped
 */
async function keepRunning(url, start, logger, stopped) {
  let backOff = MIN_PAUSE_MS;
  while (!stopped.aborted) {
    const [began, isOthers] = [Date.now(), await isServed(url)];
    if (!isOthers && !stopped.aborted) await runOnce(start, logger, stopped);
    backOff = isOthers || Date.now() - began > STEADY_MS ? MIN_PAUSE_MS : Math.min(2 * backOff, MAX_PAUSE_MS);
    await sleep(isOthers ? WATCH_MS : backOff, undefined, { signal: stopped }).catch(() => {});
  }
}

/**
 * @param {string} url
 * @param {Start} start
 * @param {Logger} logger
 * @param {() => boolean} isBusy
 */
export function hostService(url, start, logger, isBusy) {
  let [stopping, running] = [new AbortController(), Promise.resolve()];
  return {
    id: "creel-host",
    start() {
      [stopping, service.hasStopped] = [new AbortController(), false];
      running = keepRunning(url, start, logger, stopping.signal);
    },
    async stop() {
      for (const end = Date.now() + DRAIN_MS; isBusy() && Date.now() < end; ) await sleep(MIN_PAUSE_MS);
      service.hasStopped = true;
      stopping.abort();
      return running;
    },
  };
}
