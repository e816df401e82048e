// The `sql` capability on PostgreSQL, through a guest that sends whatever statements it is given.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { newHome } from "./creel.js";
import { until } from "./gateway.js";
import { startPostgres } from "./postgres.js";
import { buildReach, creel, startReplica, tally } from "./replica.js";

const BEARER = crypto.randomUUID();
let postgres, database, reach, host;

const granting = (entry, more = "") =>
  newHome(`
    components.openclaw.enabled = false
    components.memory.enabled = false
    policy.defaults.rate = "100000/min"
    [components.reach]
    source = '${reach}'
    grant.sql.main = ${entry}
    ${more}`);

before(async () => {
  [postgres, reach] = [await startPostgres(), buildReach()];
  database = postgres.database("harbour");
  const url = database.url.replace(`:${database.password}`, "");
  const entry = `{ url = "${url}", password-env = "HARBOUR", writable = true }`;
  const env = { HARBOUR: database.password, OPENCLAW_HTTP_BEARER: BEARER };
  host = await startReplica({ ...granting(entry, "limits.timeout = '4s'"), ...env });
  await change(execute("CREATE TABLE pots (id BIGINT UNIQUE, bay TEXT, depth DOUBLE PRECISION)"));
});

after(async () => {
  await host?.kill();
  postgres?.stop();
});

const query = (statement, ...params) => ({ query: ["main", statement, params] });
const execute = (statement, ...params) => ({ execute: ["main", statement, params] });
const transaction = (...steps) => ({ transaction: ["main", steps] });
const take = (tool, ...steps) => host.call(BEARER, tool, { steps });
const count = () => Number(database.sql("SELECT count(*) FROM pots"));

const succeeding =
  (tool) =>
  async (...steps) => {
    const { code, text } = await take(tool, ...steps);
    assert.equal(code, "OK", text);
    return JSON.parse(text);
  };
const [look, change] = [succeeding("look"), succeeding("change")];
const row = async (...statement) => (await look(query(...statement)))[0][0];

/** What `creel call` prints for one step, under another grant. */
const under = (env, tool, step) =>
  creel(env, "call", tool, JSON.stringify({ steps: [step] })).catch((it) => it.stdout + it.stderr);

test("parameters are never read as SQL, and fit wherever they would in SQLite", async () => {
  const rows = [
    ["'); DROP TABLE pots; --", 1, 2],
    [null, 2, 2.5],
    ["龙", 3, null],
  ];
  const insert = { "execute-many": ["main", "INSERT INTO pots VALUES ($2, $1, $3)", rows] };
  assert.deepEqual(await change(insert), [3]);
  const [found] = await look(query("SELECT bay, id, depth FROM pots ORDER BY id"));
  assert.deepEqual(found.map(Object.values), rows);

  for (const [statement, params, value] of [
    ["$1", [2 ** 40], 2 ** 40],
    ["$1", [[]], [0, 255]],
    ["$1", [true], true],
    ["$1 * $2", [3, 0.5], 1.5],
    ["substr('lobster', $1, $2)", [2, 3], "obs"],
    ["DATE '2027-01-02' > $1", ["2027-01-01"], true],
    ["(SELECT count(*) FROM pots WHERE id > $1)", [1.5], 2],
    ["(SELECT count(*) FROM pots WHERE id = $1)", [true], 1],
    ["(SELECT count(*) FROM pots WHERE $1 IS NULL OR bay = $1)", [null], 3],
    ["(SELECT count(*) FROM pots WHERE $1 IS NULL OR id = $1)", [null], 3],
    ["(SELECT count(*) FROM pots WHERE $1 IS NULL OR bay = $1)", ["龙"], 1],
  ]) {
    assert.deepEqual(await row(`SELECT ${statement} AS value`, ...params), { value }, statement);
  }
  for (const statement of [
    "SELECT $1",
    "SELECT 1; SELECT 2",
    "SELECT 1 FROM none",
    "SELECT point(1, 2)",
  ]) {
    assert.equal((await take("look", query(statement))).code, "PARAM_INVALID", statement);
  }
});

test("columns come back as the nearest of the contract's values", async () => {
  const id = crypto.randomUUID();
  for (const [expression, value] of [
    ["sum(id)", 6],
    ["avg(id)", 2],
    ["sum(depth) FILTER (WHERE false)", null],
    ["-1234567.00089", -1234567.00089],
    ["0.00001", 0.00001],
    ["0::NUMERIC", 0],
    ["100000000::NUMERIC", 1e8],
    ["1e30", 1e30],
    ["0.1::REAL", 0.1],
    ["7::SMALLINT", 7],
    [`'{"a": 1}'::JSONB`, '{"a": 1}'],
    [`'${id}'::UUID`, id],
    ["TIMESTAMPTZ '2027-01-02 13:00:00.5+01'", "2027-01-02T12:00:00.5Z"],
    ["DATE '1999-12-31'", "1999-12-31"],
  ]) {
    assert.deepEqual(await row(`SELECT ${expression} AS value FROM pots`), { value }, expression);
  }
  assert.match(
    (await take("look", query("SELECT sum(id) AS a, avg(id) AS b FROM pots"))).text,
    /6,"b":2\.0/,
  );
});

test("a transaction is all or nothing, and writers take turns", async () => {
  const before = count();
  const insert = execute("INSERT INTO pots (id) VALUES (4)");
  assert.equal((await take("change", transaction(insert, insert))).code, "CONFLICT");
  assert.equal(count(), before);
  const [[, [seen], changed]] = await change(
    transaction(
      insert,
      query("SELECT max(id) AS id FROM pots"),
      execute("UPDATE pots SET depth = 1"),
    ),
  );
  assert.deepEqual([seen.id, changed], [4, before + 1]);

  const next = execute("INSERT INTO pots (id) SELECT max(id) + 1 FROM pots, pg_sleep(0.005)");
  const racing = Array.from({ length: 30 }, (_, at) =>
    take("change", at % 2 ? next : transaction(next)),
  );
  assert.deepEqual(tally(await Promise.all(racing)), { OK: 30 });
});

test("neither a read tool nor a query nor a read-only grant changes a row", async () => {
  const before = count();
  const insert = "INSERT INTO pots (id) VALUES (-1) RETURNING id";
  assert.equal((await take("look", execute(insert))).code, "CAPABILITY_DENIED");
  assert.match(await under(granting(`"${database.url}"`), "change", execute(insert)), /`writable`/);
  for (const tool of ["look", "change"]) {
    for (const step of [insert, `WITH it AS (${insert}) TABLE it`, "SELECT 1 INTO other"].map(
      (it) => query(it),
    )) {
      assert.equal((await take(tool, step)).code, "CAPABILITY_DENIED");
      assert.equal((await take(tool, transaction(step))).code, "CAPABILITY_DENIED");
    }
  }

  // Until version 16, a null puts the mode back to its default, in the middle of a statement.
  database.sql(`CREATE FUNCTION add_pot() RETURNS BIGINT LANGUAGE sql AS '${insert}'`);
  for (const mode of ["'off'", "NULL"]) {
    const unlock = `SELECT set_config('transaction_read_only', ${mode}, false)`;
    for (const tool of ["look", "change"]) {
      await take(tool, query(`${unlock}, add_pot()`));
      await take(tool, transaction(query(`${unlock}, add_pot()`)));
      await take(tool, transaction(query(unlock), query("SELECT add_pot()")));
    }
  }
  assert.equal(count(), before);
});

test("no statement ends the host's transaction or leaves anything for the next call", async () => {
  for (const statement of [
    "/* SELECT */ COMMIT",
    "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
    "ALTER ROLE harbour SET search_path = elsewhere",
    "DO 'BEGIN END'",
    "COPY pots TO STDOUT",
    "CREATE EXTENSION hstore",
  ]) {
    assert.equal((await take("change", execute(statement))).code, "CAPABILITY_DENIED", statement);
  }
  const litter = [
    execute("SELECT set_config('application_name', 'changed', false), pg_advisory_lock(7)"),
    execute("CREATE TEMP TABLE pots (id TEXT)"),
  ];
  await change(transaction(...litter), ...litter);
  await look(query("SELECT pg_advisory_lock(8)"));
  const left = `SELECT (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'),
    (SELECT count(*) FROM pg_class WHERE relpersistence = 't'),
    (SELECT count(*) FROM pg_stat_activity WHERE usename = 'harbour' AND (application_name, state) <> ('creel', 'idle'))`;
  assert.equal(database.sql(left), "0|0|0");
});

test("a result is bounded, and a statement is cancelled at the deadline", async () => {
  for (const statement of [
    "SELECT generate_series(1, 1e9::INT), repeat('x', 9999)",
    "SELECT repeat('x', 1e8::INT)",
  ]) {
    assert.match((await take("look", query(statement))).text, /^LIMIT_EXCEEDED.*16 MiB/);
  }
  const before = count();
  const [insert, sleep] = [
    execute("INSERT INTO pots (id) VALUES (-1)"),
    query("SELECT pg_sleep(600)"),
  ];
  assert.equal((await take("change", transaction(insert, sleep))).code, "OUTCOME_UNKNOWN");
  const busy =
    "SELECT count(*) FROM pg_stat_activity WHERE usename = 'harbour' AND state <> 'idle'";
  await until("the server has stopped it", () => database.sql(busy) === "0", 10);
  assert.equal(count(), before);
});

test("the password is masked, and no component can be granted its variable", async () => {
  const [one, other] = [database.password.slice(0, 9), database.password.slice(9)];
  assert.deepEqual(await row("SELECT $1 || $2 AS it", one, other), { it: "[REDACTED:credential]" });
  const env = granting(
    `{ url = "postgres://u@localhost/d", password-env = "COLOUR" }`,
    "grant.env = ['COLOUR']",
  );
  assert.match(
    await under({ ...env, COLOUR: database.password }, "look", query("SELECT 1")),
    /no component sees it/,
  );
  const wrong = await under(
    granting(`"${database.url.replace(one, "wrong")}"`),
    "look",
    query("SELECT 1"),
  );
  assert.match(wrong, /^UNAVAILABLE.*password authentication failed/);
});

test("TLS checks the server's certificate and its name", async () => {
  const isEncrypted = query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
  const through = (name, options) =>
    under(granting(`"${database.url.replace("127.0.0.1", name)}?${options}"`), "look", isEncrypted);
  const trusting = `sslrootcert=${postgres.certificate}`;
  assert.equal(await through("localhost", trusting), '[[{"ssl":true}]]');
  assert.match(await through("127.0.0.1", trusting), /^UNAVAILABLE.*not valid for name/);
  assert.match(
    await through("localhost", "sslmode=require"),
    /^UNAVAILABLE.*invalid peer certificate/,
  );
});

test("a role that reaches the server's files or Creel's own store is refused", async () => {
  const [mighty, store] = [postgres.database("mighty"), postgres.database("store")];
  mighty.sql("GRANT pg_read_server_files TO mighty");
  assert.match(
    await under(granting(`"${mighty.url}"`), "look", query("SELECT 1")),
    /^CAPABILITY_DENIED.*files/,
  );
  await creel(newHome(`store = "${store.url}"`), "token", "--bearer");
  assert.match(
    await under(granting(`"${store.url}"`), "look", query("SELECT 1")),
    /^CAPABILITY_DENIED.*`store`/,
  );
});

test("an outage is UNAVAILABLE, and over when the database is back", async () => {
  postgres.crash();
  const { code } = await take("look", query("SELECT 1")).finally(postgres.restart);
  assert.equal(code, "UNAVAILABLE");
  assert.deepEqual(await row("SELECT 1 AS one"), { one: 1 });
});
