// The Windows build under Wine, which `make portable` runs.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { connect, fakeToken, holds, newHome } from "./creel.js";
import { ROOT } from "./gateway.js";

const PROGRAM = join(ROOT, "tests/portable/creel");
const onWindows = (path) => `Z:${path.replaceAll("/", "\\")}`;

const { HOME, CREEL_HOME } = newHome();
const env = { ...process.env, CREEL_HOME, CLAUDE_CONFIG_DIR: onWindows(HOME), OPENCLAW_MOCK: "1" };

function creel(args, input, expectedStatus = 0) {
  const { status, stdout, stderr } = spawnSync(PROGRAM, args, { env, cwd: HOME, input, encoding: "utf8" });
  assert.equal(status, expectedStatus, stdout + stderr);
  return status ? stderr : stdout;
}

const event = (hook_event_name, tool_name, tool_input, more) =>
  JSON.stringify({ hook_event_name, session_id: "one", cwd: onWindows(project), tool_name, tool_input, ...more });
const hook = (...call) => JSON.parse(creel(["hook", "claude-code"], event(...call)) || "{}").hookSpecificOutput;

const project = join(HOME, "project");
mkdirSync(project);
writeFileSync(join(project, ".env"), "");

test("a stdio session reads, writes and remembers, and its records verify", async (t) => {
  const session = await connect(new StdioClientTransport({ command: PROGRAM, env, cwd: HOME }));
  t.after(session.close);
  await session.call("cron_add_daily", { name: "morning", hour: 7, message: "Run the checks." });
  assert.match(JSON.stringify(await session.call("cron_list")), /morning/);
  await session.client.callTool({ name: "powercontext_memory_store", arguments: { text: "The pump is blue." } });
  const found = await session.client.callTool({ name: "powercontext_memory_search", arguments: { query: "pump" } });
  assert.match(found.content[0].text, /blue/);
  await session.close();
  assert.match(creel(["audit"]), /openclaw_cron_add_daily/);
  creel(["audit", "verify"]);
});

test("the guards know a path in each of its spellings", () => {
  const verdict = (...call) => hook("PreToolUse", ...call)?.permissionDecision;
  assert.equal(verdict("Read", { file_path: onWindows(join(project, "notes.md")) }), undefined);
  assert.equal(verdict("Bash", { command: "rm -rf build" }), undefined);
  for (const file_path of [onWindows(join(project, ".env")), ".ENV", "~\\.ssh\\id_ed25519"]) {
    assert.equal(verdict("Read", { file_path }), "ask", file_path);
  }
  for (const command of [`rm -rf /z${project}`, `rm -rf '${onWindows(project)}'`, "rm -rf ../project"]) {
    assert.equal(verdict("Bash", { command }), "ask", command);
  }
  const write = event("PreToolUse", "Write", { file_path: onWindows(join(CREEL_HOME, "creel.toml")), content: "" });
  assert.match(creel(["hook", "claude-code"], write, 2), /^POLICY_DENIED: The guard `own-files`/);
});

test("a hook masks a secret", () => {
  const token = fakeToken();
  const answer = hook("PostToolUse", "Bash", { command: "env" }, { tool_response: { stdout: token } });
  assert.match(answer.updatedToolOutput.stdout, /^\[REDACTED/);
});

test("PowerShell runs the hooks that connect writes, and blocks if the program is gone", () => {
  creel(["connect", "claude-code", "--hooks"]);
  const [{ shell, command }] = JSON.parse(readFileSync(join(HOME, "settings.json"))).hooks.PreToolUse[0].hooks;
  assert.equal(shell, "powershell");
  // PowerShell for Linux cannot start a Windows program, so a script hands it to Wine.
  const starter = join(HOME, "start");
  writeFileSync(starter, `#!/bin/sh\nexec wine "$CREEL_EXE" "$@"\n`);
  chmodSync(starter, 0o755);
  const input = JSON.stringify({ hook_event_name: "PreToolUse", session_id: "two", tool_name: "Read", tool_input: { file_path: ".env" } });
  const run = (program) =>
    spawnSync("pwsh", ["-NoProfile", "-NonInteractive", "-Command", command.replace(/& '[^']*creel\.exe'/, `& '${program}'`)], {
      env: { ...env, HOME, POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" },
      cwd: project,
      input,
    });
  holds(JSON.parse(run(starter).stdout), { hookSpecificOutput: { permissionDecision: "ask" } });
  assert.equal(run(join(HOME, "gone")).status, 2);
});

test("connect finds Claude Desktop in its package", () => {
  const folder = join(process.env.WINEPREFIX, "drive_c/users", userInfo().username, "AppData/Local/Packages/Claude_test/LocalCache/Roaming/Claude");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "claude_desktop_config.json"), "{}");
  creel(["connect", "claude-desktop"]);
  assert.match(JSON.parse(readFileSync(join(folder, "claude_desktop_config.json"))).mcpServers.creel.command, /creel\.exe$/);
});
