// Claude Code with a scripted model, as `creel connect claude-code --hooks` leaves it.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { startClaude } from "./claude.js";
import { fakeToken } from "./creel.js";

const RULES = `[[profiles.operator.policy.rules]]
tools = ["agent/WebSearch"]
action = "deny"
reason = "Not today."

[[profiles.operator.policy.rules]]
tools = ["agent/Read"]
clamp = { limit = 50 }
`;
const { HOME, CREEL_HOME, creel, turnOf, turnIn, stop } = await startClaude(RULES);
after(stop);

async function turn(prompt, name, input) {
  const { seen, results } = await turnOf(prompt, name ? [[name, input]] : []);
  return { seen, result: JSON.stringify(results[0]?.content) };
}

test("the model calls one of Creel's tools", async () => {
  const { result } = await turn("List the jobs.", "mcp__creel__openclaw_cron_list", {});
  assert.match(result, /sample-weekly/);
});

test("a rule denies one of Claude Code's own tools", async () => {
  const { result } = await turn("Look it up.", "WebSearch", { query: "creels" });
  assert.match(result, /POLICY_DENIED.*Not today/);
});

test("a secret in the result of one of its own tools never reaches the model", async () => {
  const [token, file_path] = [fakeToken(), join(HOME, "notes.txt")];
  writeFileSync(file_path, `before ${token} after\n`);
  for (const call of [
    ["Read", { file_path }],
    ["Bash", { command: `cat ${file_path}` }],
  ]) {
    const { seen, result } = await turn("Look.", ...call);
    assert.match(result, /before \[REDACTED:github-token\] after/);
    assert.ok(!seen.includes(token));
  }
});

test("a bound that the model left out holds, and nobody is asked", async () => {
  const file_path = join(HOME, "long.txt");
  writeFileSync(file_path, Array.from({ length: 60 }, (_, line) => `row ${line + 1}.\n`).join(""));
  const { result } = await turn("Read it.", "Read", { file_path });
  assert.match(result, /row 50\./);
  assert.doesNotMatch(result, /row 51\./);
});

const LOGIN = `import getpass

def log_in(client, user, password=None, api_key=None):
    password = password or getpass.getpass("Password: ")
    token = client.sign_in(user=user, password=password, api_key=api_key)
    return {"Authorization": f"Bearer {token}"}
`;

function settingsWithPassword(name) {
  const [password, file_path] = [fakeToken().slice(4, 20), join(HOME, name)];
  const text = `database:\n  host: db\n  password: ${password}\n  port: 5432\n`;
  writeFileSync(file_path, text);
  return { password, file_path, text };
}

test("a login module and a config file are edited, and the password stays intact and unseen", async () => {
  const [login, { password, file_path, text }] = [join(HOME, "login.py"), settingsWithPassword("app.yaml")];
  writeFileSync(login, LOGIN);
  const edit = { old_string: "password=password, api_key=api_key)", new_string: "password=password)" };
  const rewritten = text.replace(password, "[REDACTED:sensitive-key]");
  const { seen, results } = await turnOf("Edit them.", [
    ["Read", { file_path: login }],
    ["Edit", { file_path: login, ...edit }],
    ["Read", { file_path }],
    ["Edit", { file_path, old_string: "port: 5432", new_string: "port: 6432" }],
    ["Write", { file_path, content: rewritten }],
    ["Write", { file_path: join(HOME, "notes.md"), content: rewritten }],
  ]);
  assert.deepEqual(results.map((it) => Boolean(it.is_error)), [false, false, false, false, true, false]);
  assert.doesNotMatch(JSON.stringify(results[0]), /REDACTED/);
  assert.match(JSON.stringify(results[4]), /the secret on line 3/);
  assert.equal(readFileSync(login, "utf8"), LOGIN.replace(edit.old_string, edit.new_string));
  assert.equal(readFileSync(file_path, "utf8"), text.replace("5432", "6432"));
  assert.ok(!seen.includes(password));
});

test("a command that fails has its secret masked, and fails as usual if it prints none", async () => {
  const token = fakeToken();
  writeFileSync(join(HOME, "token.txt"), token);
  const { seen, results } = await turnOf("Run them.", [
    ["Bash", { command: `cat ${HOME}/token.txt >&2; exit 3` }],
    ["Bash", { command: `cat ${HOME}/token.txt ${HOME}/absent` }],
    ["Bash", { command: "echo plain; exit 4" }],
  ]);
  assert.match(results[0].content, /\[REDACTED:github-token\][^]*Exit code 3/);
  assert.match(results[1].content, /\[REDACTED:github-token\][^]*Exit code 1/);
  assert.deepEqual([results[2].is_error, results[2].content], [true, "Exit code 4\nplain"]);
  assert.ok(!seen.includes(token));
});

test("an error of another server's that holds a secret stops the turn before the model sees it", async () => {
  const token = fakeToken();
  const other = { command: process.execPath, args: [join(import.meta.dirname, "failing-server.js"), token] };
  const servers = ["--mcp-config", JSON.stringify({ mcpServers: { other } })];
  const { seen } = await turnOf("Try it.", [["mcp__other__fail", {}]], ...servers);
  assert.match(await creel("audit", "--event", "result"), /mcp__other__fail/);
  assert.ok(!seen.includes(token));
});

test("a prompt that would attach a file with a secret is turned back", async () => {
  const { password, file_path } = settingsWithPassword("attached.yaml");
  const { seen, printed } = await turnOf(`Look at @${file_path}.`, []);
  assert.match(printed, /holds a secret on line 3/);
  assert.ok(!seen.includes(password));
  writeFileSync(file_path, "colour: periwinkle\n");
  assert.match((await turn(`Look at @${file_path}.`)).seen, /periwinkle/);
});

test("what was stored is recalled before the prompt", async () => {
  const fact = { text: "The boiler is serviced on Tuesdays." };
  await turn("Note this.", "mcp__creel__powercontext_memory_store", fact);
  assert.match((await turn("When is the boiler serviced?")).seen, /on Tuesdays/);
});

test("two projects stay apart, in what is said and what is stored, and both read the agent's memory", async () => {
  const [pier, quay] = ["pier", "quay"].map((name) => mkdirSync(join(HOME, name), { recursive: true }));
  const tool = (verb) => `mcp__creel__powercontext_memory_${verb}`;
  await creel("call", "powercontext_memory_store", '{"text":"Every database is backed up at midnight."}');
  await turnIn(pier, "Remember that the database is Postgres.", [[tool("store"), { text: "The database host is heron." }]]);
  const ask = (folder) => turnIn(folder, "Which database?", [[tool("search"), { query: "database" }]]);
  const [same, other] = [await ask(pier), await ask(quay)];
  for (const word of [/Postgres/, /heron/, /midnight/]) assert.match(JSON.stringify(same.results), word);
  assert.match(same.seen, /recalled_memory[^<]*Postgres/);
  assert.match(other.seen, /recalled_memory[^<]*midnight/);
  assert.doesNotMatch(other.seen, /Postgres|heron/);
  const { hooks } = JSON.parse(readFileSync(join(HOME, ".claude/settings.json"), "utf8"));
  assert.ok(hooks.SessionEnd[0].hooks[0].timeout > 1.5);
});

test("a broken configuration blocks its tools, and lets the turn go on", async () => {
  writeFileSync(join(CREEL_HOME, "creel.toml"), "nonsense = 1");
  const { result } = await turn("Look.", "Bash", { command: "echo ran" });
  assert.match(result, /POLICY_UNAVAILABLE/);
});
