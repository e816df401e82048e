// `creel connect --adopt` moves a client's servers behind Creel, and `creel disconnect` puts them back.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";

import { CLAUDE } from "./claude.js";
import { fakeToken } from "./creel.js";
import { installed, output } from "./programs.js";
import { User, fromNpm, install, open } from "./servers.js";

before(install);

const read = (/** @type {string} */ path) => readFileSync(path, "utf8");

test("Cursor's servers move with their folders and secrets, and come back as they were", async (t) => {
  const [user, token] = [new User(), fakeToken()];
  const [notes, graph] = [user.folder("notes", { "a.txt": "alpha" }), join(user.folder("graph"), "graph.jsonl")];
  const file = join(user.folder(".cursor"), "mcp.json");
  const mcpServers = {
    files: { command: fromNpm("mcp-server-filesystem"), args: ["~/notes"] },
    memory: { command: fromNpm("mcp-server-memory"), env: { MEMORY_FILE_PATH: graph } },
    "second graph": { command: fromNpm("mcp-server-memory") },
    everything: { command: fromNpm("mcp-server-everything"), env: { GITHUB_TOKEN: token, REGION: "north" } },
    broken: { command: "false", env: { API_KEY: "never-stored" } },
    project: { command: "node", args: ["${workspaceFolder}/server.js"] },
    whole: { command: fromNpm("mcp-server-filesystem"), args: ["~"] },
    old: { type: "sse", url: "http://127.0.0.1:1/sse" },
  };
  const original = `// Mine.\n${JSON.stringify({ mcpServers }, null, 4)}\n`;
  writeFileSync(file, original);
  const config = read(user.config);

  const plan = await user.creel("connect", "cursor", "--adopt", "--print");
  assert.match(plan, /`files` moves behind Creel:\n.*\n +It may read and change \S+\/notes\./);
  assert.match(plan, /`memory` moves behind Creel, as `memory-server`[^]*secret `everything\.GITHUB_TOKEN`/);
  assert.match(plan, /`project` stays in the client: .*workspaceFolder[^]*`whole` stays.*Creel's own files[^]*`old` stays/);
  assert.match((await user.run(["connect", "cursor", "--adopt"])).text, /no terminal/);
  assert.deepEqual([read(file), read(user.config), await user.creel("secret", "list")], [original, config, ""]);

  const said = await user.creel("connect", "cursor", "--adopt", "--yes");
  assert.match(said, /`broken` stays in the client: The server `broken` exited/);
  const { creel: entry, ...left } = JSON.parse(read(file).replace("// Mine.", "")).mcpServers;
  assert.deepEqual(Object.keys(left), ["broken", "project", "whole", "old"]);
  assert.deepEqual([readdirSync(join(file, "..")), await user.creel("secret", "list")], [["mcp.json"], "everything.GITHUB_TOKEN\n"]);
  assert.ok(![plan, said, read(file), read(user.config)].join().includes(token));
  assert.equal(read(user.config).match(/network = true/g).length, 1, "only one has a use for the network");

  const creel = await open(entry.command, entry.args, { HOME: user.env.HOME, PATH: user.env.PATH, ...entry.env });
  t.after(() => creel.client.close());
  const call = (tool, args) => creel.text("servers_call", { tool, arguments: args });
  assert.equal(await call("read_text_file", { path: join(notes, "a.txt") }), "alpha");
  await call("create_entities", { entities: [{ name: "pump", entityType: "machine", observations: [] }] });
  assert.match(read(graph), /pump/);
  assert.doesNotMatch(await call("second_graph_read_graph"), /pump|_DENIED|_ALLOWED/);
  assert.partialDeepStrictEqual(JSON.parse(await call("get-env")), { GITHUB_TOKEN: "[REDACTED:credential]", REGION: "north" });

  await user.creel("disconnect", "cursor");
  assert.deepEqual([read(file), read(user.config).trim(), await user.creel("secret", "list")], [original, config.trim(), ""]);
});

test("adoption names what it leaves behind, and leaving keeps a secret that has been replaced since", async () => {
  const user = new User();
  const mcpServers = { graph: { command: fromNpm("mcp-server-memory"), env: { API_TOKEN: fakeToken() } } };
  const projects = { [user.folder("site")]: { mcpServers: { browser: { command: "true" } } } };
  writeFileSync(join(user.env.HOME, ".claude.json"), JSON.stringify({ mcpServers, projects }));
  await user.creel("connect", "claude-code");
  const said = await user.creel("connect", "claude-code", "--adopt", "--yes");
  assert.match(said, /`browser` stays in the client: it is only for \S+\/site[^]*older copy \S+\.bak still holds a secret/);

  await user.store("graph.API_TOKEN", crypto.randomUUID());
  assert.match(await user.creel("disconnect", "claude-code"), /keeps the secret `graph\.API_TOKEN`[^]*still in \S+\/servers\/graph/);
  assert.equal(await user.creel("secret", "list"), "graph.API_TOKEN\n");
});

test("a server that Claude Code and Codex both have is shared, until the last of them leaves", async () => {
  const [user, token] = [new User(), fakeToken()];
  const env = { ...user.env, CODEX_HOME: user.folder(".codex"), CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1" };
  const quiet = ["-c", "check_for_update_on_startup=false", "-c", "analytics.enabled=false"];
  const claude = (...args) => output(env, CLAUDE, "mcp", ...args);
  const codex = (...args) => output(env, installed("codex"), ...quiet, "mcp", ...args);
  const server = ["everything", "--env", `API_TOKEN=${token}`, "--", fromNpm("mcp-server-everything")];
  await claude("add", "--scope", "user", ...server);
  await codex("add", ...server);
  const ofCodex = async () => JSON.parse(await codex("list", "--json"));
  const before = await ofCodex();

  await user.creel("connect", "claude-code", "--adopt", "--yes");
  assert.match(await user.creel("connect", "codex", "--adopt", "--yes"), /serves it already/);
  assert.deepEqual((await ofCodex()).map(({ name }) => name), ["creel"]);
  assert.match(await claude("list"), /creel: .*Connected/);

  // Codex has changed its file since, and keeps that change.
  await codex("add", "later", "--", "true");
  await user.creel("disconnect", "codex");
  assert.deepEqual((await ofCodex()).filter(({ name }) => name !== "later"), before);
  assert.equal((await ofCodex()).length, 2);
  assert.match(await user.call("echo", { message: "still here" }), /^Echo: still here/);

  await user.creel("disconnect", "claude-code");
  assert.ok((await claude("get", "everything")).includes("API_TOKEN"));
  assert.match(await user.call("echo", { message: "x" }), /^TOOL_NOT_ALLOWED/);
});
