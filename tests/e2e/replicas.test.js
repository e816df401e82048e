// Three HTTP replicas that have nothing in common but creel.toml and a PostgreSQL database.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { BINARY, newHome, pluck } from "./creel.js";
import { ROOT, until } from "./gateway.js";
import { startPostgres } from "./postgres.js";
import { audit, buildReach, creel, startReplica, tally } from "./replica.js";

let postgres, store, config, bearer;
/** The operator's own home, in which no replica runs. */
let desk;
let replicas = [];

const configFor = (url) => `
  store = "${url}"
  components.openclaw.enabled = false
  components.memory.enabled = false
  components.reach.source = '${buildReach()}'
  components.reach.grant.dirs.out = { path = "../out", writable = true }
  agents.ann = "operator"
  policy.defaults.rate = "100000/min"
  profiles.fifty = { tools = ["*"], policy.quota.calls = 50 }
  profiles.slow = { tools = ["*"], policy.rate = "20/h" }
  profiles.brief = { tools = ["*"], policy.quota = { calls = 1, window = "2s" } }
  [profiles.careful]
  tools = ["*"]
  policy.quota.per-tool.change = 100
  policy.rules = [{ tools = ["change"], action = "ask" }]
`;

before(async () => {
  postgres = await startPostgres();
  store = postgres.database("store");
  config = configFor(store.url);
  // All three meet an empty database at once.
  replicas = await Promise.all([1, 2, 3].map(() => startReplica(newHome(config))));
  desk = newHome(config);
  bearer = await creel(desk, "token", "--bearer");
});

after(async () => {
  await Promise.all(replicas.map((replica) => replica.kill()));
  postgres?.stop();
});

const token = (profile, ...more) => creel(desk, "token", "--profile", profile, ...more);
const inTurn = (count, send) =>
  Promise.all(Array.from({ length: count }, (_, at) => send(replicas[at % 3], at)));
const race = (count, ...call) => inTurn(count, (replica) => replica.call(...call));
const WRITE = { steps: [{ append: ["out", "log", "x"] }] };

function writes() {
  const files = pluck(replicas, "env").map(({ HOME }) => join(HOME, "out/log"));
  return files.filter(existsSync).reduce((sum, file) => sum + readFileSync(file).length, 0);
}

const recovered = () =>
  until("every replica answers", async () => tally(await race(3, bearer, "look")).OK === 3);

test("replicas that start at once make the tables once, and accept one bearer", async () => {
  assert.equal(store.sql("SELECT version FROM creel_version"), "1\n2");
  assert.deepEqual(tally(await race(3, bearer, "look")), { OK: 3 });
  for (const { CREEL_HOME } of [desk, ...pluck(replicas, "env")]) {
    const own = ["keys.json", "state.db", "audit"].filter((it) => existsSync(join(CREEL_HOME, it)));
    assert.deepEqual(own, []);
  }
  assert.match(await replicas[0].metrics(bearer), /^creel_store_up 1$/m);
});

test("exactly 50 racing calls pass a quota of 50, and each answer has its record", async () => {
  for (const task of ["one", "two", "three"]) {
    const replies = await race(150, await token("fifty", "--task", task), "look");
    assert.deepEqual(tally(replies), { OK: 50, QUOTA_EXCEEDED: 100 });
  }
  const summary = await creel(desk, "audit", "--summary", "--json", "--task=two", "--since=1h");
  assert.deepEqual(JSON.parse(summary), { look: { allow: 50, deny: 100 } });
});

test("a rate is shared, and a window slides", async () => {
  const limited = await race(60, await token("slow"), "look");
  assert.deepEqual(tally(limited), { OK: 20, RATE_LIMITED: 40 });
  assert.match(limited.find(({ isError }) => isError).text, /The next is allowed in (2m|3m)/);

  const brief = await token("brief");
  assert.deepEqual(tally(await race(3, brief, "look")), { OK: 1, QUOTA_EXCEEDED: 2 });
  await until("the window has passed", async () => tally(await race(1, brief, "look")).OK);
});

test("an approval and a revocation made in one home hold on every replica", async () => {
  const careful = await token("careful", "--task", "T");
  const asked = await race(6, careful, "change", WRITE);
  const ids = new Set(asked.map(({ text }) => text.match(/creel approve (\w+)/)[1]));
  assert.equal(ids.size, 1);
  const atTerminal = ["--quiet", "--return", "--command", `'${BINARY}' approve ${[...ids]}`];
  execFileSync("/usr/bin/script", [...atTerminal, "/dev/null"], { env: desk, input: "y\n" });
  const before = writes();
  const repeated = await race(12, careful, "change", WRITE);
  assert.deepEqual(tally(repeated), { OK: 1, APPROVAL_REQUIRED: 11 });
  assert.equal(writes(), before + 1);
  // The calls that did not run gave their quota back.
  assert.equal(store.sql("SELECT count(*) FROM creel_charges WHERE key LIKE '%careful%'"), "1");

  await creel(replicas[0].env, "token", "--revoke", careful);
  assert.deepEqual(tally(await race(3, careful, "look")), { "HTTP 401": 3 });
  assert.equal((await audit(desk, "--event", "token-revoked")).length, 1);
});

test("a ticket from one replica is spent once, on any", async () => {
  const file = join(desk.HOME, "openclaw.json");
  writeFileSync(file, "{}");
  await creel(desk, "connect", "openclaw", "--config", file, "--url", replicas[0].url);
  const hooks = readFileSync(join(desk.CREEL_HOME, "openclaw-credential"), "utf8");
  const { authorization } = JSON.parse(readFileSync(file)).mcp.servers.creel.headers;
  const connection = authorization.replace("Bearer ", "");
  async function ticketed() {
    const who = { agent: "ann", sessionKey: "agent:ann:main" };
    const event = { who, event: "call", tool: "creel__look", arguments: {} };
    return (await (await replicas[0].post("/hooks/openclaw", hooks, event)).json()).arguments;
  }

  assert.equal((await replicas[1].call(connection, "look", await ticketed())).code, "OK");
  for (let round = 0; round < 5; round++) {
    const replies = await race(12, connection, "look", await ticketed());
    assert.deepEqual(tally(replies), { OK: 1, POLICY_DENIED: 11 });
  }
  assert.equal((await audit(desk, "--agent", "ann")).length, 6);
});

test("a question from one replica is answered once, on any", async () => {
  const args = { steps: [{ ask: [["word"], "Which?"] }, ...WRITE.steps] };
  const capabilities = { elicitation: {} };
  const { requestState } = await replicas[0].call(bearer, "change", args, { capabilities });
  const inputResponses = { word: { action: "accept", content: { word: "whelk" } } };
  const repeat = { capabilities, requestState, inputResponses };
  const before = writes();
  const replies = await inTurn(6, (_, at) =>
    replicas[1 + (at % 2)].call(bearer, "change", args, repeat),
  );
  assert.deepEqual(tally(replies), { OK: 1, "RPC -32602": 5 });
  assert.equal(writes(), before + 1);
});

test("what a conversation was told and has read holds in every home", () => {
  const shared = `store = "${postgres.database("conversations").url}"`;
  const homes = [1, 2, 3].map(() => newHome(shared));
  const hook = (home, session_id, hook_event_name, event) => {
    const input = JSON.stringify({ session_id, hook_event_name, cwd: "/", ...event });
    return execFileSync(BINARY, ["hook", "claude-code", "--deadline=2m"], { env: homes[home], input }).toString();
  };
  const fetching = (url) => ({ tool_name: "WebFetch", tool_input: { url, prompt: "Read it." } });
  const isAsked = (session, url) => hook(2, session, "PreToolUse", fetching(url)).includes('"ask"');
  for (const session of ["read", "clean"]) {
    hook(0, session, "SessionStart", { source: "startup" });
    hook(0, session, "UserPromptSubmit", { prompt: "Compare https://a.example/ and https://b.example/" });
  }
  hook(1, "read", "PostToolUse", { ...fetching("https://a.example/"), tool_response: { result: "Hello." } });
  const asked = [["read", "b"], ["read", "c"], ["clean", "c"]].map(([it, site]) => isAsked(it, `https://${site}.example/`));
  assert.deepEqual(asked, [false, true, false]);
  assert.ok(homes.every(({ CREEL_HOME }) => !existsSync(join(CREEL_HOME, "conversations.db"))));
});

test("a session that one replica opened goes on at another, and the oldest make room", async () => {
  store.sql(`INSERT INTO creel_slips
    SELECT 'session', n, '', ${Date.now()} + 600000 + n FROM generate_series(1, 10000) AS n`);
  const clientInfo = { name: "creel-e2e", version: "1" };
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
  const greeting = { jsonrpc: "2.0", id: 1, method: "initialize", params };
  const opened = await replicas[0].post("/mcp", bearer, greeting);
  await opened.text();
  const call = { jsonrpc: "2.0", id: 2, method: "tools/call", params: { name: "look" } };
  const send = (id) => replicas[1].post("/mcp", bearer, call, { "mcp-session-id": id });
  assert.match(await (await send(opened.headers.get("mcp-session-id"))).text(), /"text":"\[\]"/);
  assert.equal((await send(crypto.randomUUID())).status, 404);
  assert.equal(store.sql("SELECT count(*) FROM creel_slips WHERE kind = 'session'"), "10000");
});

test("a replica that is killed mid-race takes no quota past its limit and no record with it", async () => {
  const caller = await token("fifty", "--task", "killed");
  const lost = () => ({ code: "LOST" });
  const racing = Array.from({ length: 90 }, (_, at) =>
    replicas[at % 3].call(caller, "look").catch(lost),
  );
  await Promise.race(racing.filter((_, at) => at % 3 === 0));
  await replicas[0].kill();
  const { OK, LOST = 0 } = tally(await Promise.all(racing));
  assert.ok(OK <= 50 && OK + LOST >= 50, `${OK} passed and ${LOST} were lost`);
  assert.ok((await audit(desk, "--task=killed", "--verdict=allow")).length >= OK);

  replicas[0] = await startReplica(newHome(config));
  assert.deepEqual(tally(await race(3, caller, "look")), { QUOTA_EXCEEDED: 3 });
});

for (const [state, fail, mend] of [
  ["down", "crash", "restart"],
  ["stalled", "freeze", "thaw"],
]) {
  test(`nothing passes while the database is ${state}, and all recover without a restart`, async (t) => {
    const caller = await token("fifty", "--task", state);
    assert.deepEqual(tally(await race(30, caller, "look")), { OK: 30 });
    const follow = ["audit", "--follow", "--json", "--event=call", "--task", state];
    const following = spawn(BINARY, follow, { env: desk, cwd: desk.HOME });
    t.after(() => following.kill());
    const followed = [];
    createInterface(following.stdout).on("line", (line) => followed.push(JSON.parse(line).trace));
    await until("the log is followed", () => followed.length === 30);

    const before = writes();
    postgres[fail]();
    const [byToken, byBearer, refusal] = await Promise.all([
      race(30, caller, "change", WRITE),
      race(30, bearer, "change", WRITE),
      creel(desk, "call", "look").catch(({ stderr }) => stderr),
    ]).finally(postgres[mend]);
    assert.deepEqual(tally(byToken), { "HTTP 503": 30 });
    assert.deepEqual(tally(byBearer), { AUDIT_UNAVAILABLE: 30 });
    for (const text of [...pluck([...byToken, ...byBearer], "text"), refusal]) {
      assert.match(text, /The store at 127\.0\.0\.1:\d+\/store cannot be used/);
    }
    assert.equal(writes(), before);

    await recovered();
    assert.deepEqual(tally(await race(30, caller, "look")), { OK: 20, QUOTA_EXCEEDED: 10 });
    await until("following goes on", () => new Set(followed).size === 60);
    assert.equal(followed.length, 60);
  });
}

test("a call whose record is refused gets no answer, and a write does not begin", async () => {
  const before = writes();
  store.sql("ALTER TABLE creel_audit ADD CONSTRAINT closed CHECK (false) NOT VALID");
  const replies = [...(await race(3, bearer, "look")), ...(await race(3, bearer, "change", WRITE))];
  store.sql("ALTER TABLE creel_audit DROP CONSTRAINT closed");
  assert.deepEqual(tally(replies), { AUDIT_UNAVAILABLE: 6 });
  assert.equal(writes(), before);
});

test("all replicas' records are one chain, in which an edit and a truncation are found", async () => {
  const kept = join(desk.HOME, "checkpoint");
  writeFileSync(kept, await creel(desk, "audit", "checkpoint"));
  const verify = () => creel(desk, "audit", "verify", "--against", kept).catch(({ stdout }) => stdout);
  assert.match(await verify(), /^All \d+ chained records are as they were written\.$/);
  const change = (from, to) => store.sql(`UPDATE creel_audit SET record = replace(record::TEXT, '${from}', '${to}')::JSON WHERE id = 9`);
  change('"event"', '"Event"');
  assert.match(await verify(), /^creel_audit, row 9: this record was changed/);
  change('"Event"', '"event"');
  store.sql("DELETE FROM creel_audit WHERE id = (SELECT max(id) FROM creel_audit)");
  assert.match(await verify(), /ends here without a record that a checkpoint has seen/);
});

test("a store of the first release keeps its quotas, and gains a budget that every home shares", async (t) => {
  const old = postgres.database("old");
  const tables = readFileSync(join(ROOT, "host/src/state/shared-1.sql"), "utf8");
  const charges = "INSERT INTO creel_charges (key) SELECT 'mock:security-policy/task|fifty|T||' FROM generate_series(1, 49)";
  old.sql(`SET ROLE old; CREATE TABLE creel_version (version INTEGER NOT NULL); ${tables} ${charges}`);
  const settings = `policy.defaults.budget.usd = 1\n${configFor(old.url)}`;
  const both = await Promise.all([1, 2].map(() => startReplica(newHome(settings))));
  t.after(() => Promise.all(both.map((it) => it.kill())));
  const { env } = both[0];
  const caller = await creel(env, "token", "--profile=fifty", "--task=T");
  assert.deepEqual(tally(await Promise.all(both.map((it) => it.call(caller, "look")))), { OK: 1, QUOTA_EXCEEDED: 1 });

  writeFileSync(join(env.HOME, "openclaw.json"), "{}");
  await creel(env, "connect", "openclaw", "--config=openclaw.json");
  const credential = readFileSync(join(env.CREEL_HOME, "openclaw-credential"), "utf8");
  const post = async (at, event) => (await both[at].post("/hooks/openclaw", credential, { who: { agent: "ann" }, ...event })).json();
  for (const at of [0, 1]) {
    assert.deepEqual(await post(at, { event: "turn" }), { isLimited: true });
    await post(at, { event: "usage", model: "m", tokens: 5, usd: 0.6 });
  }
  assert.match((await post(0, { event: "turn" })).refusal, /has spent \$1\.20/);
});

test("connections that a proxy has silently dropped cost no call, and a standby's are left", async (t) => {
  const sockets = [];
  const proxy = createServer((near) => {
    const far = connect(postgres.port, "127.0.0.1");
    sockets.push(near.on("error", () => {}), far.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const url = store.url.replace(`:${postgres.port}/`, `:${proxy.address().port}/`);
  const replica = await startReplica(newHome(configFor(`${url}?target_session_attrs=read-write`)));
  t.after(() => replica.kill().then(() => sockets.forEach((it) => it.destroy())).then(() => proxy.close()));
  const calls = async (count) => tally(await Promise.all(Array.from({ length: count }, () => replica.call(bearer, "look"))));
  assert.deepEqual(await calls(30), { OK: 30 });
  await sleep(600);
  for (const socket of sockets) socket.unpipe();
  assert.deepEqual(await calls(8), { OK: 8 });

  postgres.sql("postgres", "ALTER SYSTEM SET default_transaction_read_only = on");
  postgres.sql("postgres", "SELECT pg_reload_conf()");
  await until("the standby to be left", async () => (await replica.call(bearer, "look")).text.match(/target_session_attrs/)).finally(() => {
    postgres.sql("postgres", "ALTER SYSTEM RESET default_transaction_read_only");
    postgres.sql("postgres", "SELECT pg_reload_conf()");
  });
  await until("calls to pass again", async () => (await calls(8)).OK === 8);
  await recovered();
});

test("what has expired is pruned, and old records only under a retention", async () => {
  store.sql(`
    INSERT INTO creel_slips SELECT 'old', n, '', 1 FROM generate_series(1, 6000) AS n;
    INSERT INTO creel_charges (key, expires_ms) VALUES ('old', 1);
    INSERT INTO creel_rates VALUES ('old', 1);
    INSERT INTO creel_audit (stored_at, record) VALUES (now() - interval '31 days', '{}')`);
  const left = () =>
    store.sql(`SELECT (SELECT count(*) FROM creel_slips WHERE kind = 'old'),
      (SELECT count(*) FROM creel_charges WHERE key = 'old'),
      (SELECT count(*) FROM creel_rates WHERE key = 'old'),
      (SELECT count(*) FROM creel_audit WHERE record::TEXT = '{}')`);
  await token("operator");
  assert.equal(left(), "0|0|0|1");
  await creel(newHome(`audit.retention = "30d"\n${config}`), "token", "--profile=operator");
  assert.equal(left(), "0|0|0|0");
  assert.equal((await audit(desk, "--task=one", "--event=call")).length, 150);
});

test("a running host keeps its store, and a newer store is left alone", async () => {
  const file = join(replicas[1].env.CREEL_HOME, "creel.toml");
  writeFileSync(file, config.replace(/store = .*/, ""));
  await until("the edit is refused", () =>
    replicas[1].log.some((it) => /Restart/.test(it.message)),
  );

  store.sql("INSERT INTO creel_version VALUES (3)");
  await assert.rejects(creel(desk, "tools"), /has version 3.*Upgrade Creel/);
});

test("the password is in no log and no record", () => {
  const records = store.sql(
    "SELECT count(*) FROM creel_audit WHERE record::TEXT LIKE '%" + store.password + "%'",
  );
  assert.equal(records, "0");
  assert.ok(!JSON.stringify(pluck(replicas, "log")).includes(store.password));
});
