// PowerContext and an embedding model, each on a loopback port.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

import { newHome } from "../creel.js";
import { ROOT, freePort, until } from "../gateway.js";

const BIN = join(ROOT, "target/tools/powercontext/bin");

async function start(program, args, env, port) {
  execFileSync(join(ROOT, "tests/setup/powercontext.sh"), { stdio: "inherit" });
  const child = spawn(join(BIN, program), args, { env, stdio: ["ignore", "ignore", "pipe"] });
  const [url, ended] = [`http://127.0.0.1:${port}`, once(child, "exit")];
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  process.once("exit", () => child.kill("SIGKILL"));
  const isReady = () => {
    if (child.exitCode !== null) throw new Error(`${program} ended: ${log}`);
    return fetch(`${url}/health/ready`).then(
      ({ ok }) => ok,
      () => false,
    );
  };
  await until(program, isReady, 120);
  return { url, port, stop: () => (child.kill("SIGKILL"), ended) };
}

/** With a token, the server requires it. */
export async function startPowerContext(token) {
  const [port, { HOME }] = [await freePort(), newHome()];
  const env = { HOME, POWERCONTEXT_HOME: HOME, POWERCONTEXT_SERVER_TRACING_ENABLED: "false" };
  if (token) {
    env.POWERCONTEXT_SERVER_AUTH_ENABLED = "true";
    env.POWERCONTEXT_SERVER_AUTH_TOKEN = token;
  }
  const args = ["server", "run", "--no-env-file", "--host", "127.0.0.1", "--port", `${port}`];
  return start("powercontext", args, env, port);
}

export async function startEmbeddings(port) {
  port ??= await freePort();
  const HF_HOME = join(ROOT, "target/tools/models");
  const env = { ...process.env, HF_HOME, HF_HUB_DISABLE_TELEMETRY: "1" };
  return start("python", [join(import.meta.dirname, "embeddings.py"), `${port}`], env, port);
}
