// The `mqtt` capability against Mosquitto, with a guest that stores every delivery.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { BINARY, holds, newHome, pluck } from "./creel.js";
import { ROOT, until } from "./gateway.js";
import { onlyOldVersion, relay, rowsOf, serve, startMosquitto } from "./mosquitto.js";

const [TARGET, GUESTS] = ["wasm32-unknown-unknown", join(ROOT, "target/guests")];
const build = ["--package=guest-inbox", "--profile=guest", `--target=${TARGET}`];
execFileSync("cargo", ["build", "--quiet", ...build, "--target-dir", GUESTS], { cwd: ROOT });

const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));

/** A home whose guest is granted `broker`. The guest asks for `+/in/#`. */
function inbox(broker, variables = {}) {
  const env = { ...newHome(), ...variables };
  const heard = () => rowsOf(join(env.CREEL_HOME, "inbox.db"), "SELECT * FROM heard");
  return {
    env,
    heard,
    texts: () => pluck(heard(), "text"),
    hears: (text) => until(`"${text}"`, () => heard().some((row) => row.text === text)),
    configure({ url = broker.url, topics = "a/#", mood = "touchy", more = "" } = {}) {
      const toml = `
        components.openclaw.enabled = false
        components.memory.enabled = false
        [components.inbox]
        source = '${join(GUESTS, TARGET, "guest/guest_inbox.wasm")}'
        config.mood = '${mood}'
        limits.cpu = '500ms'
        grant.sql.inbox = { path = 'data:inbox.db', writable = true }
        [components.inbox.grant.mqtt]
        broker = '${url}'
        topics = ['${topics}']
        ${more}`;
      writeFileSync(join(env.CREEL_HOME, "creel.toml"), toml);
    },
    run: (...words) => spawnSync(BINARY, words, { env, cwd: env.HOME, encoding: "utf8" }),
    status() {
      return JSON.parse(this.run("--health", "--mock").stdout).mqtt[0];
    },
  };
}

async function scene(t, { config, variables, ...options } = {}) {
  const broker = await startMosquitto(options);
  t.after(broker.stop);
  const home = inbox(broker, variables);
  home.configure(config?.(broker));
  return { broker, home, start: () => serve(t, home.env) };
}

test("a guest hears only what it asked for and was granted, and follows an edit", async (t) => {
  const { broker, home, start } = await scene(t);
  assert.equal(home.run("call", "inbox_ping").stdout.trim(), "pong");
  assert.ok(!broker.log.some((line) => line.includes("New connection")), "a call subscribed");
  holds(home.status(), { running: false, topics: ["a/in/#"] });

  const creel = start();
  await creel.says("hears `a/in/#`");
  for (const topic of ["a/out/1", "b/in/1", "a/in/龙"]) await broker.publish(topic, [topic]);
  await home.hears("a/in/龙");
  holds(home.status(), { running: true, problem: null });

  home.configure({ topics: "b/#" });
  await creel.says("hears `b/in/#`");
  for (const topic of ["a/in/2", "b/in/2"]) await broker.publish(topic, [topic]);
  await home.hears("b/in/2");

  // What the session holds from a grant that has since been withdrawn is not delivered.
  await creel.kill();
  await broker.publish("b/in/3", ["b/in/3"]);
  home.configure({ topics: "c/#" });
  await start().says("hears `c/in/#`");
  await broker.publish("c/in/3", ["c/in/3"]);
  await home.hears("c/in/3");
  assert.deepEqual([...new Set(home.texts())], ["a/in/龙", "b/in/2", "c/in/3"]);
  assert.ok(broker.log.some((line) => /creel\w+ a\/in\/#$/.test(line)), "it did not unsubscribe");
});

test("nothing is acknowledged while the guest is down or broken", async (t) => {
  const { broker, home, start } = await scene(t, {
    config: () => ({ mood: "down" }),
    settings: "max_keepalive 10",
  });
  let creel = start();
  await creel.says("hears");
  await broker.publish("a/in/1", numbers(100));
  await creel.says("The inbox is down.");
  holds(home.status(), { running: true, problem: "The inbox is down." });
  assert.equal(home.run("--health", "--mock").status, 1);
  // Mosquitto drops a client that is silent for one and a half times its keep-alive.
  await sleep(18_000);
  assert.doesNotMatch(broker.log.join("\n"), /exceeded timeout/);

  await creel.kill();
  home.configure({ mood: "broken" });
  creel = start();
  await creel.says("It crashed");
  home.configure();
  await home.hears("99");
  assert.deepEqual(home.texts(), numbers(100));
  holds(home.status(), { problem: null, setAside: 0, discarded: 0 });
});

test("poison is set aside alone, and delivered once the guest can take it", async (t) => {
  const { broker, home, start } = await scene(t);
  const first = start();
  await first.says("hears");
  await first.kill();
  const poison = ["trap", "refuse", "spin"];
  const good = numbers(30);
  const mixed = poison.flatMap((it, index) => [it, ...good.slice(index * 10, index * 10 + 10)]);
  await broker.publish("a/in/1", mixed);

  const creel = start();
  await home.hears("29");
  await until("the poison to be set aside", () => home.status().setAside === 3);
  await creel.says("could not store");
  assert.deepEqual(home.texts(), good);
  assert.match(home.run("audit", "--json", "--event", "fault").stdout, /could not store/);

  home.configure({ mood: "calm" });
  await until("the poison to be stored", () => home.status().setAside === 0);
  assert.deepEqual(home.texts().slice(-3), poison);
});

async function boundsBatches(t, version) {
  const { broker, home, start } = await scene(t, { settings: "max_inflight_messages 1000" });
  if (version === "3.1.1") home.configure({ url: await onlyOldVersion(t, broker) });
  const first = start();
  await first.says("hears");
  await first.kill();
  for (const size of [1_048_577, 30_000_000]) {
    await broker.publishBytes("a/in/huge", Buffer.alloc(size, "x"));
  }
  await broker.publish("a/in/large", Array(9).fill("y".repeat(1_048_000)));
  await broker.publish("a/in/small", numbers(10_000));

  const creel = start();
  await home.hears("9999");
  await creel.says("discarded them. On `a/in/huge`: It is 28.6 MiB");
  const heard = home.heard();
  assert.equal(heard.length, 10_009);
  assert.ok(heard.every(({ batch, bytes }) => batch <= 4096 && bytes <= 4 << 20));
  assert.ok(heard.some(({ batch }) => batch > 20));
  holds(home.status(), { discarded: 2, problem: null });
}

for (const version of ["5", "3.1.1"]) {
  test(`in MQTT ${version} batches are bounded, and an oversize message is passed over`, (t) =>
    boundsBatches(t, version));
}

test("two clients with one id are told of each other", async (t) => {
  const more = "client-id = 'twin'";
  const { broker, home, start } = await scene(t, { config: () => ({ more }) });
  const rival = inbox(broker);
  rival.configure({ more });
  const creel = start();
  await creel.says("hears");
  serve(t, rival.env);
  await until("the cause", () => home.status().lastInterruption);
  const doctor = home.run("doctor", "--mock");
  assert.match(doctor.stdout.replaceAll(/\s+/g, " "), /lost its session.*same id/);
  assert.equal(doctor.status, 1);
});

test("a broker that will not keep the session is a fault", async (t) => {
  const { broker, home, start } = await scene(t);
  // Mosquitto has no such setting, so its CONNACK is replaced by one with an expiry of 0.
  const accepted = Buffer.from([0x20, 8, 0, 0, 5, 0x11, 0, 0, 0, 0]);
  const url = await relay(t, broker, { firstAnswer: (own) => Buffer.concat([accepted, own.subarray(2 + own[1])]) });
  home.configure({ url });
  await start().says("hears");
  const doctor = home.run("doctor", "--mock");
  assert.match(doctor.stdout.replaceAll(/\s+/g, " "), /session expiry of 0 s/);
  assert.equal(doctor.status, 1);
});

test("of two processes one ingests, and the other takes over when it dies", async (t) => {
  const { broker, home, start } = await scene(t);
  const first = start();
  await first.says("hears");
  const second = start();
  await second.says("Serving MCP");
  await broker.publish("a/in/1", ["one"]);
  await home.hears("one");
  const logins = () => broker.log.filter((line) => line.includes(" as creel"));
  assert.equal(logins().length, 1);

  await first.kill();
  await broker.publish("a/in/1", ["two"]);
  await home.hears("two");
  await second.says("hears");
  assert.equal(new Set(logins().map((line) => line.split(" as ")[1])).size, 1);
});

test("it waits for a broker, and says when one has forgotten the session", async (t) => {
  const { broker, home, start } = await scene(t, { settings: "persistence false" });
  await broker.stop();
  const creel = start();
  await creel.says("cannot be reached");
  assert.match(home.status().problem, /cannot be reached/);
  await broker.start();
  await creel.says("hears");
  assert.doesNotMatch(creel.log(), /has no session/);
  await broker.stop();
  await broker.start();
  await creel.says("has no session for `inbox` any more");
});

/** An authority with a server's and a client's certificate, a stranger, and a password file. */
function issue(password) {
  const cwd = mkdtempSync(join(newHome().HOME, "pki-"));
  const request = (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
    const files = ["-keyout", `${name}.key`, "-out", `${name}.pem`, "-subj", `/CN=${name}`];
    execFileSync("openssl", ["req", "-x509", ...key, ...files, ...more], { cwd, stdio: "pipe" });
  };
  const leaf = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"];
  request("ca");
  request("stranger");
  request("server", ...leaf, "-addext", "subjectAltName=IP:127.0.0.1");
  request("client", ...leaf);
  execFileSync("mosquitto_passwd", ["-c", "-b", "passwords", "creel", password], { cwd });
  return (name) => join(cwd, name);
}

test("TLS, a client certificate and a password, each checked, and never shown", async (t) => {
  execFileSync(join(ROOT, "tests/setup/debian.sh"), ["mosquitto", "openssl"]);
  const password = randomUUID().slice(0, 13);
  const file = issue(password);
  const { broker, home, start } = await scene(t, {
    variables: { BROKER_WORD: password },
    listener: [
      `password_file ${file("passwords")}`,
      `cafile ${file("ca.pem")}`,
      `certfile ${file("server.pem")}`,
      `keyfile ${file("server.key")}`,
      "require_certificate true",
    ].join("\n"),
  });
  const url = `mqtts://127.0.0.1:${broker.guardedPort}`;
  const [trust, login] = [`ca-file = '${file("ca.pem")}'`, "password-env = 'BROKER_WORD'"];
  const identity = `cert-file = '${file("client.pem")}'\nkey-file = '${file("client.key")}'`;
  const configure = (...lines) =>
    home.configure({ url, more: ["username = 'creel'", ...lines].join("\n") });

  for (const [lines, complaint] of [
    [[identity, login], "UnknownIssuer"],
    [[`ca-file = '${file("stranger.pem")}'`, identity, login], "UnknownIssuer"],
    [[`ca-file = '${file("passwords")}'`, identity, login], "holds no certificate"],
    [[trust, login], "stores no messages"],
    [[trust, identity, "password = 'not the word'"], "refused the login"],
  ]) {
    configure(...lines);
    const creel = start();
    await creel.says(complaint);
    await creel.kill();
    assert.doesNotMatch(creel.log(), /hears/);
  }

  configure(identity, login);
  const bySystem = serve(t, { ...home.env, SSL_CERT_FILE: file("ca.pem") });
  await bySystem.says("hears");
  await bySystem.kill();

  const asWindowsSaves = readFileSync(file("ca.pem"), "utf8").replaceAll("\n", "\r\n");
  writeFileSync(file("ca.pem"), "\ufeff" + asWindowsSaves);
  configure(trust, identity, login);
  const creel = start();
  await creel.says("hears");
  await broker.publish("a/in/1", [`refuse ${password}`, "secure"]);
  await home.hears("secure");
  await creel.says("refuse [REDACTED:credential]");
  const shown = creel.log() + home.run("audit", "--json").stdout + JSON.stringify(home.status());
  assert.ok(!shown.includes(password));
});
