// The MCP Inspector, the Python SDK and Codex, each on what a user would give it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";

import { BINARY, holds, newHome } from "./creel.js";
import { ROOT, freePort, until } from "./gateway.js";
import { installed, output } from "./programs.js";

const TOOL = "openclaw_cron_list";
const env = { ...newHome(), OPENCLAW_MOCK: "1" };
const port = await freePort();
const url = `http://127.0.0.1:${port}/mcp`;
const host = spawn(BINARY, ["--http", "--no-auth", `--http-port=${port}`], { env, stdio: "ignore" });
after(() => host.kill());
await until("Creel to serve", () => fetch(new URL("/health", url)).catch(() => false));

test("the Inspector lists and calls tools, from Cursor's file and over HTTP", async () => {
  await output(env, BINARY, "connect", "cursor");
  const file = ["--config", join(env.HOME, ".cursor/mcp.json"), "--server", "creel"];
  const counts = [];
  for (const server of [file, [url]]) {
    const inspect = async (...args) =>
      JSON.parse(await output(env, installed("mcp-inspector"), "--cli", ...server, ...args));
    counts.push((await inspect("--method", "tools/list")).tools.length);
    const { content } = await inspect("--method", "tools/call", "--tool-name", TOOL);
    assert.match(content[0].text, /sample-weekly/);
  }
  assert.ok(counts[0] > 0 && counts[0] <= 40 && counts[1] > 143, String(counts));
});

for (const mode of ["auto", "legacy"]) {
  test(`the Python SDK lists and calls tools on stdio and HTTP, in its mode "${mode}"`, async () => {
    const python = join(ROOT, "target/tools/python-mcp/bin/python");
    const script = join(import.meta.dirname, "python-client.py");
    for (const server of [BINARY, url]) {
      const seen = JSON.parse(await output(env, python, script, mode, TOOL, server));
      assert.ok(seen.tools.includes(TOOL) && !seen.isError);
      assert.match(seen.text, /sample-weekly/);
    }
  });
}

test("Codex reads the entry that `creel connect` writes", async () => {
  await output(env, BINARY, "connect", "codex");
  const quiet = ["-c", "check_for_update_on_startup=false", "-c", "analytics.enabled=false"];
  const entry = await output(env, installed("codex"), ...quiet, "mcp", "get", "creel", "--json");
  holds(JSON.parse(entry), {
    enabled: true,
    transport: { command: BINARY, args: ["--mock"], env: { CREEL_HOME: env.CREEL_HOME } },
  });
});
