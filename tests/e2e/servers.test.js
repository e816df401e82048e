// The reference MCP servers through Creel, beside the same servers reached directly.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { before, test } from "node:test";

import { fakeToken } from "./creel.js";
import { ROOT } from "./gateway.js";
import { User, fromNpm, fromPypi, install, open, until } from "./servers.js";

before(install);

const decline = () => ({ action: "decline" });
const without = (/** @type {string[]} */ keys, /** @type {unknown} */ value) =>
  JSON.parse(JSON.stringify(value, (key, member) => (keys.includes(key) ? undefined : member)));

/** A user whose `only` profile has the tools of the server `peer` and nothing else. */
function newUser(variables) {
  const user = new User(variables);
  user.configure('[profiles.only]\ntools = ["peer/*"]');
  return user;
}

/** Checks that both list the same tools, and gives a check that both answer a call alike. */
async function compare(direct, creel) {
  const listed = async ({ client }) => (await client.listTools()).tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  assert.deepEqual(await listed(creel), without(["execution"], await listed(direct)));
  return async (tool, args, undo = () => {}) => {
    const expected = await direct.result(tool, args);
    assert.ok(!expected.isError, JSON.stringify(expected));
    await undo();
    assert.deepEqual(without(["isError"], await creel.result(tool, args)), without(["isError", "annotations"], expected), tool);
    return expected;
  };
}

/** The server directly, and through Creel with the given options. */
async function both(t, user, options, [program, ...args], answer = decline) {
  await user.add("peer", ...options, "--", program, ...args);
  const direct = await open(program, args, user.env, answer);
  t.after(() => direct.client.close());
  return [direct, await user.serve(t, ["--profile", "only"], answer)];
}

async function checkEverything(direct, creel) {
  const same = await compare(direct, creel);
  await same("echo", { message: "龙虾\n\"quoted\"" });
  await same("get-sum", { a: 1.5, b: 2 });
  await same("get-tiny-image");
  await same("get-annotated-message", { messageType: "success", includeImage: true });
  await same("get-structured-content", { location: "Chicago" });
  await same("get-resource-links", { count: 2 });
  await same("trigger-elicitation-request");
  assert.deepEqual(without(["mode", "_meta"], creel.asked), without(["mode", "_meta"], direct.asked));
  const { content } = await same("gzip-file-as-resource", { name: "new.gz", data: "data:text/plain,abc" });

  const reports = [];
  await creel.result("trigger-long-running-operation", { duration: 0.3, steps: 3 }, { onprogress: (it) => reports.push(it) });
  assert.deepEqual(reports.slice(0, 2), [1, 2].map((progress) => ({ progress, total: 3 })));

  for (const ask of [
    async (client) => new Set((await client.listPrompts()).prompts),
    async (client) => new Set((await client.listResources()).resources.filter(({ uri }) => uri.includes("/static/"))),
    async (client) => new Set((await client.listResourceTemplates()).resourceTemplates),
    async (client) => (await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } })).messages,
    async (client) => (await client.readResource({ uri: "demo://resource/static/document/startup.md" })).contents,
    async (client) => (await client.readResource({ uri: content[0].uri })).contents,
    async (client) => (await client.readResource({ uri: "demo://resource/dynamic/text/7" })).contents[0].text.slice(0, 30),
    async (client) => {
      const ref = { type: "ref/prompt", name: "completable-prompt" };
      return (await client.complete({ ref, argument: { name: "department", value: "E" } })).completion.values;
    },
  ]) {
    assert.deepEqual(await ask(creel.client), await ask(direct.client), String(ask));
  }
  assert.equal((await creel.result("get-resource-reference", { resourceType: "Blob" })).content[1].type, "resource");
}

const fillIn = () => ({ action: "accept", content: { name: "you", check: true } });

test("server-everything on stdio: tools, content, progress, questions, prompts and resources", async (t) => {
  const [direct, creel] = await both(t, newUser(), [], [fromNpm("mcp-server-everything")], fillIn);
  await checkEverything(direct, creel);
  assert.match(await creel.text("simulate-research-query", { topic: "lobsters" }), /Research Report: lobsters/);
});

test("server-everything over Streamable HTTP", async (t) => {
  const user = newUser();
  async function listen(wanted) {
    // The server takes no address, so its listener is held to loopback from outside.
    const onLoopback = `import { Server } from "node:net";
      const { listen } = Server.prototype;
      Server.prototype.listen = function () { return listen.call(this, ${wanted}, "127.0.0.1", () => console.log("port", this.address().port)); };`;
    const args = ["--import", `data:text/javascript,${encodeURIComponent(onLoopback)}`, fromNpm("mcp-server-everything"), "streamableHttp"];
    const server = spawn(process.execPath, args, { env: user.env });
    t.after(() => server.kill());
    let printed = "";
    server.stdout.on("data", (data) => (printed += data));
    await until("it listened", () => /port \d+/.test(printed));
    return { server, port: printed.match(/port (\d+)/)[1] };
  }
  const { server, port } = await listen(0);
  await user.add("peer", `http://127.0.0.1:${port}/mcp`);
  const direct = await open(fromNpm("mcp-server-everything"), [], user.env, fillIn);
  t.after(() => direct.client.close());
  const creel = await user.serve(t, ["--profile", "only"], fillIn);
  await checkEverything(direct, creel);

  server.kill();
  await once(server, "exit");
  assert.match(await creel.text("toggle-simulated-logging"), /^UNAVAILABLE: .*cannot be reached/);
  await listen(port);
  assert.equal(await creel.text("echo", { message: "again" }), "Echo: again");
});

test("a server gets the variables and the network only as granted, and says which flag it lacks", async (t) => {
  const user = newUser({ GRANTED: "granted-value", UNGRANTED: "ungranted-value" });
  const stored = crypto.randomUUID();
  await user.store("key", stored);
  await user.add("peer", "--grant", "env=GRANTED", "--config", "env.PORT=80", "--config", "env.PHRASE.secret=key", "--", fromNpm("mcp-server-everything"));
  const creel = await user.serve(t);
  const { HOME, TMPDIR, PATH, ...variables } = JSON.parse(await creel.text("get-env"));
  assert.deepEqual(variables, { GRANTED: "granted-value", LANG: "C.UTF-8", PHRASE: "[REDACTED:credential]", PORT: "80" });
  assert.ok(HOME !== user.env.HOME && TMPDIR.startsWith(HOME) && PATH);

  let requests = 0;
  const listener = createServer((_, response) => response.end(String(++requests))).listen(0, "127.0.0.1");
  await once(listener, "listening");
  t.after(() => listener.close());
  const fetching = () => creel.result("gzip-file-as-resource", { data: `http://127.0.0.1:${listener.address().port}/` });
  const { text } = (await fetching()).content[0];
  assert.match(text, /^CAPABILITY_DENIED: .*not granted the network/);
  assert.equal(requests, 0);
  await user.creel(...text.match(/`creel ([^`]+)`/)[1].split(" "), "--yes");
  await until("the grant was in force", async () => !(await fetching()).isError);
  assert.equal(requests, 1);
});

test("server-filesystem, told to serve the whole home, reads only the granted part", async (t) => {
  const user = newUser();
  const token = fakeToken();
  const granted = user.folder("granted", { "a.txt": "alpha", "b.txt": "beta", ".env": "A=1", "ci.txt": `t: ${token}` });
  const [closed, whole] = [user.folder("closed", { "c.txt": "gamma" }), dirname(granted)];
  const [direct, creel] = await both(t, user, ["--grant", `dirs.part=${granted}`], [fromNpm("mcp-server-filesystem"), whole]);
  const same = await compare(direct, creel);
  const path = join(granted, "a.txt");
  await same("read_text_file", { path });
  await same("list_directory", { path: granted });
  await same("search_files", { path: granted, pattern: "*.txt" });
  await same("list_allowed_directories");

  for (const path of [join(closed, "c.txt"), user.config]) {
    assert.ok(!(await direct.result("read_text_file", { path })).isError);
    assert.match(await creel.text("read_text_file", { path }), /^CAPABILITY_DENIED: .*EACCES/);
  }
  assert.match(await creel.text("read_text_file", { path: join(closed, "c.txt") }), /--grant dirs\.closed=\S+\/closed`/);
  assert.match(await creel.text("write_file", { path, content: "x" }), /^CAPABILITY_DENIED: .*--grant dirs\.part=\S+\/granted:rw`/);
  assert.equal(readFileSync(path, "utf8"), "alpha");

  assert.match(await creel.text("read_text_file", { path: join(granted, ".env") }), /^POLICY_DENIED/);
  assert.match(creel.asked[0].message, /secret-files/);
  const masked = await creel.result("read_text_file", { path: join(granted, "ci.txt") });
  assert.ok(!JSON.stringify(masked).includes(token));
  assert.match(await creel.text("write_file", { path, content: masked.content[0].text }), /^POLICY_DENIED: .*mask/);

  await user.add("peer", "--grant", `dirs.part=${granted}:rw`);
  await until("it could write", async () => !(await creel.result("write_file", { path, content: "new" })).isError);
  assert.equal(readFileSync(path, "utf8"), "new");
});

test("server-memory keeps its graph in the granted folder", async (t) => {
  const user = newUser();
  const [ours, theirs] = ["ours", "theirs"].map((name) => join(user.folder(name), "graph.jsonl"));
  user.env.MEMORY_FILE_PATH = theirs;
  const options = ["--grant", `dirs.graph=${dirname(ours)}:rw`, "--config", `env.MEMORY_FILE_PATH=${ours}`];
  const same = await compare(...(await both(t, user, options, [fromNpm("mcp-server-memory")])));
  await same("create_entities", { entities: [{ name: "pump", entityType: "machine", observations: ["leaks"] }] });
  await same("search_nodes", { query: "leak" });
  await same("delete_observations", { deletions: [{ entityName: "pump", observations: ["leaks"] }] });
  await same("read_graph");
  assert.equal(readFileSync(ours, "utf8"), readFileSync(theirs, "utf8"));
});

test("mcp-server-git works in its repository once that is granted", async (t) => {
  const user = newUser();
  const repo_path = user.folder("repo", { "a.txt": "one\n" });
  const git = (...args) => execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: repo_path, env: user.env });
  for (const args of [["init", "-q"], ["add", "."], ["commit", "-qm", "First"]]) git(...args);
  user.folder("repo", { "a.txt": "two\n" });
  user.folder(".", { ".gitconfig": "[user]\nname = Zoë Ng\nemail = zoe@example.com\n" });
  const command = [fromPypi("mcp-server-git"), "--repository", repo_path];
  const { code, text } = await user.run(["add", "--yes", "--server", "peer", "--", ...command]);
  assert.deepEqual([code, text.match(/adding `(.*)`/)?.[1]], [1, `--grant dirs.repo=${repo_path}`], text);

  const [direct, creel] = await both(t, user, ["--grant", `dirs.repo=${repo_path}:rw`], command);
  const same = await compare(direct, creel);
  await same("git_status", { repo_path });
  await same("git_diff_unstaged", { repo_path });
  await same("git_log", { repo_path });
  await same("git_add", { repo_path, files: ["a.txt"] }, () => git("reset", "-q"));
  assert.match(await creel.text("git_commit", { repo_path, message: "Second" }), /committed/);
  assert.equal(String(git("log", "-1", "--format=%s, by %an <%ae>")), "Second, by Zoë Ng <zoe@example.com>\n");
});

test("mcp-server-time answers alike, and its errors keep their words", async (t) => {
  const [direct, creel] = await both(t, newUser(), [], [fromPypi("mcp-server-time"), "--local-timezone", "UTC"]);
  const same = await compare(direct, creel);
  await same("convert_time", { source_timezone: "Asia/Tokyo", time: "12:30", target_timezone: "Asia/Kolkata" });
  const mistake = ["get_current_time", { timezone: "Europe/Olso" }];
  assert.ok((await creel.text(...mistake)).includes(await direct.text(...mistake)));
});

test("npx and uvx fetch into a cache of their own, and then run without the network", async () => {
  const trust = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"].filter((name) => process.env[name]);
  const user = new User(Object.fromEntries(trust.map((name) => [name, process.env[name]])));
  const setUp = (file) => readFileSync(join(ROOT, "tests/setup", file), "utf8");
  const memory = "@modelcontextprotocol/server-memory";
  await user.add("graph", "--", "npx", "-y", `${memory}@${JSON.parse(setUp("mcp-servers/package.json")).dependencies[memory]}`);
  await user.add("time", "--", fromPypi("uvx"), setUp("python-servers.txt").match(/^mcp-server-time==.*/m)[0]);
  await user.call("create_entities", { entities: [{ name: "pump", entityType: "machine", observations: [] }] });
  assert.match(await user.call("read_graph"), /pump/);
  assert.match(await user.call("read_graph", {}, "--profile", "read-only"), /"entities": ?\[\]/, "it keeps its graph beside its code, and callers do not share that");
  assert.match(await user.call("get_current_time", { timezone: "Asia/Tokyo" }), /\+09:00/);
  assert.deepEqual(readdirSync(user.env.HOME), ["creel"]);
});

test("a project that is started with uv run gets its environment's Python", async () => {
  const user = new User();
  const project = user.folder("project", { "pyproject.toml": '[project]\nname = "project"\nversion = "1"\nrequires-python = ">=3"\n' });
  // The test's own packages stand in for the project's, and a copy of uv leads to no Python.
  const uv = join(user.folder("tools"), "uv");
  copyFileSync(fromPypi("uv"), uv);
  symlinkSync(fromPypi(".."), join(project, ".venv"));
  await user.add("time", "--grant", `dirs.project=${project}`, "--", uv, "--directory", project, "run", "--no-sync", "python", "-m", "mcp_server_time");
  assert.match(await user.call("get_current_time", { timezone: "Asia/Tokyo" }), /\+09:00/);
});

test("compact finds and calls the servers' tools, bound by the same rules", async (t) => {
  const user = new User();
  await user.add("peer", "--", fromNpm("mcp-server-everything"));
  user.configure(`
    [profiles.operator]
    except = ["peer/get-env"]
    policy.rules = [
      { tools = ["peer/get-tiny-image"], action = "deny" },
      { tools = ["peer/get-sum"], clamp = { a = 10 }, action = "ask" },
    ]
    [profiles.echoing]
    tools = ["peer/echo"]
    [profiles.narrow]
    extends = "echoing"
    tools = ["servers_find", "servers_call"]
    [profiles.reading]
    extends = "compact"
    max-effect = "read"`);
  const approve = ({ requestedSchema }) => ({ action: "accept", content: { [Object.keys(requestedSchema.properties)[0]]: true } });
  const creel = await user.serve(t, ["--profile", "compact"], approve);
  assert.deepEqual((await creel.names()).filter((name) => !name.includes("memory")), ["servers_call", "servers_find"]);
  assert.doesNotMatch(await user.creel("tools"), /servers_/);

  const found = async (query) => JSON.parse(await creel.text("servers_find", { query }));
  const [best] = (await found("sum of two numbers")).tools;
  assert.deepEqual([best.tool, best.arguments.required], ["get-sum", ["a", "b"]]);
  assert.ok(!(await found("")).namesByServer.peer.includes("get-env"));
  const call = (tool, args) => creel.text("servers_call", { tool, arguments: args });
  assert.equal(await call("get-sum", { a: 500, b: "1" }), "The sum of 10 and 1 is 11.");
  assert.equal(creel.asked.length, 1);
  assert.match(await call("get-tiny-image"), /^POLICY_DENIED/);
  assert.match(await call("echo", {}), /^PARAM_INVALID: .*`echo`/);
  for (const tool of ["get-env", "memory_export", "servers_call", "prompt:simple-prompt"]) {
    assert.match(await call(tool), /^TOOL_NOT_ALLOWED/, tool);
  }
  assert.match(await creel.text("echo", { message: "x" }), /^TOOL_NOT_ALLOWED/);
  assert.match(await user.creel("audit", "--tool", "get-tiny-image"), /deny/);

  const as = (profile, tool) => user.call("servers_call", { tool, arguments: { message: "x" } }, "--profile", profile);
  assert.match(await as("narrow", "echo"), /^Echo: x/);
  assert.match(await as("narrow", "get-env"), /^TOOL_NOT_ALLOWED/);
  assert.match(await as("echoing", "echo"), /^TOOL_NOT_ALLOWED/);
  assert.match(await as("reading", "echo"), /^Echo: x/);
  assert.match(await as("reading", "toggle-simulated-logging"), /^TOOL_NOT_ALLOWED/);
});

test("a mistake is refused with its cause, and a server that is not pinned is disabled alone", async () => {
  const [user, program] = [new User(), fromNpm("mcp-server-memory")];
  await user.add("graph", "--", program);
  const saved = readFileSync(user.config, "utf8");
  for (const [args, expected] of [
    [["--server", "memory", "--", program], /`memory` cannot name a server/],
    [["--server", "twin", "--", program], /`graph` already provides `create_entities`.*prefix=twin_/],
    [["--server", "x", "--", "nxp"], /no program `nxp`/],
    [["--server", "x", "--", "true"], /exited and logged nothing/],
    [["--server", "grpah"], /no server `grpah`, only `graph`.*command after `--`/],
    [["--server", "x", "http://example.invalid/mcp"], /expected https/],
    [["--server", "graph", "--grant", "dir.a=."], /--grant is dirs\.NAME=PATH/],
    [["--server", "graph", "--grant", "dirs.a=."], /Creel's own files/],
    [["--server", "graph", "--grant", "env=CREEL_TOKEN"], /CREEL_TOKEN/],
    [["--server", "graph", "--config", "sandbx=false"], /unknown field `sandbx`/],
    [["--server", "graph", "--config", "headers.A=b"], /for a server with a `url`/],
    [["--server", "graph", "--config", "env.A.secret=none"], /creel secret set none/],
  ]) {
    const { code, text } = await user.run(["add", "--yes", ...args]);
    assert.match(text, expected);
    assert.deepEqual([code > 0, readFileSync(user.config, "utf8")], [true, saved]);
  }

  user.configure(`[servers.manual]\ncommand = [${JSON.stringify(program)}]\nprefix = "m_"`);
  assert.match(await user.creel("tools"), /read_graph[^]*`manual` is disabled.*creel add --server manual/);
  await user.add("manual");
  assert.match(await user.call("m_read_graph"), /entities/);
  const pins = join(user.env.CREEL_HOME, "pins");
  rmSync(join(pins, readdirSync(pins).find((name) => name.startsWith("manual"))));
  assert.match(await user.creel("list"), /manual +broken/);

  user.configure('[[policy.defaults.rules]]\ntools = ["graph/read_graph"]\naction = "deny"');
  assert.match((await user.run(["remove", "graph"])).text, /Nothing was changed.*graph\/read_graph/);
  user.configure('[[policy.defaults.rules]]\ntools = ["servers_call"]\naction = "deny"');
  assert.match((await user.run(["tools"])).text, /judged as the tool that it names/);
});
