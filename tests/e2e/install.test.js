// Each way to install Creel, into a scratch directory, and then the main job.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { BINARY, connect, newHome } from "./creel.js";
import { ROOT } from "./gateway.js";
import { PACKAGES, installed, output } from "./programs.js";

execFileSync(join(ROOT, "tests/setup/debian.sh"), ["zip", "man-db"], { stdio: "inherit" });
const packed = newHome().HOME;
execFileSync(join(ROOT, "dist/pack"), [BINARY, packed]);
const artifact = (ending) => join(packed, readdirSync(packed).find((it) => it.endsWith(ending)));

async function tour(env, program) {
  const shown = await output(env, join(ROOT, "examples/tour"), program);
  assert.match(shown, /sample-weekly[^]*POLICY_DENIED[^]*REDACTED/);
}

/** A read, a write and a redaction, as an MCP client sees them. */
async function serve({ command, args, env }, home) {
  const all = { ...home, PATH: process.env.PATH, OPENCLAW_MOCK: "1", ...env };
  const creel = await connect(new StdioClientTransport({ command, args, env: all, cwd: home.HOME }));
  try {
    await creel.call("cron_add_daily", { name: "morning", hour: 7, message: "Check." });
    assert.match(JSON.stringify(await creel.call("cron_list")), /morning/);
    assert.match(JSON.stringify(await creel.call("config_get")), /REDACTED:openai-key/);
  } finally {
    await creel.close();
  }
}

test("the archive holds the binary, a man page and completions", async () => {
  const env = newHome();
  await output(env, "tar", "--strip-components=1", "-xzf", artifact(".tar.gz"));
  await tour(env, join(env.HOME, "bin/creel"));
  const page = await output(env, "man", "--manpath=share/man", "creel");
  assert.match(page, /creel connect[^]*--hooks[^]*creel policy explain/);
  const script = `. share/bash-completion/completions/creel
    COMP_WORDS=(creel doc) COMP_CWORD=1; _creel creel doc creel; echo "\${COMPREPLY[@]}"`;
  assert.equal(await output(env, "bash", "-c", script), "doctor\n");
});

test("the bundle is valid, and starts as Claude Desktop's library would start it", async () => {
  const env = newHome();
  const extensionPath = join(env.HOME, "extension");
  await output(env, installed("mcpb"), "unpack", artifact(".mcpb"), extensionPath);
  await output(env, installed("mcpb"), "validate", join(extensionPath, "manifest.json"));
  const mcpb = await import(join(PACKAGES, "@anthropic-ai/mcpb/dist/shared/config.js"));
  const manifest = JSON.parse(readFileSync(join(extensionPath, "manifest.json"), "utf8"));
  const options = { manifest, extensionPath, systemDirs: {}, userConfig: {}, pathSeparator: "/" };
  await serve(await mcpb.getMcpConfigForManifest(options), env);
});

test("npx runs the npm tarball", async () => {
  const args = ["--yes", "--offline", `file:${artifact(".tgz")}`];
  await serve({ command: "npx", args }, newHome());
});

// What is committed, in the debug profile: the release profile only adds ten minutes of linking.
test("cargo installs it from a git URL, outside the checkout", async () => {
  const env = newHome();
  const from = ["--locked", "--git", pathToFileURL(ROOT).href, "creel"];
  const into = ["--root", env.HOME, "--target-dir", join(ROOT, "target/install")];
  // The dependencies that the other tests were built with serve here too.
  const shared = ["--config", `build.build-dir=${JSON.stringify(join(ROOT, "target"))}`];
  execFileSync("cargo", ["install", "--quiet", "--debug", ...from, ...into, ...shared], {
    cwd: env.HOME,
    stdio: "inherit",
  });
  await tour(env, join(env.HOME, "bin/creel"));
});
