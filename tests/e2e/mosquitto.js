// A throw-away Mosquitto on loopback, with the settings under which it loses nothing.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DatabaseSync } from "node:sqlite";

import { BINARY } from "./creel.js";
import { ROOT, freePort, until } from "./gateway.js";

/** `mosquitto_pub` takes its last message for done too early once its 16-bit ids wrap. */
const MOST_LINES = 50_000;

/**
 * `listener` adds a second listener with these settings, at `guardedPort`. The first, at `url`,
 * lets anyone in, and is the one that `publish` uses.
 */
export async function startMosquitto({ listener, settings = "" } = {}) {
  execFileSync(join(ROOT, "tests/setup/debian.sh"), ["mosquitto", "mosquitto-clients"]);
  const directory = mkdtempSync(join(tmpdir(), "creel-mosquitto-"));
  const [port, guardedPort] = [await freePort(), await freePort()];
  const file = join(directory, "mosquitto.conf");
  const lines = [
    "per_listener_settings true",
    `user ${userInfo().username}`,
    "persistence true",
    `persistence_location ${directory}/`,
    "max_queued_messages 1000000",
    ...["error", "warning", "notice", "information", "subscribe", "unsubscribe"].map(
      (type) => `log_type ${type}`,
    ),
    settings,
    `listener ${port} 127.0.0.1`,
    "allow_anonymous true",
    listener ? `listener ${guardedPort} 127.0.0.1\n${listener}` : "",
  ];
  writeFileSync(file, lines.join("\n") + "\n");

  let child;
  const log = [];
  const address = ["-h", "127.0.0.1", "-p", String(port)];
  process.once("exit", () => {
    child.kill("SIGKILL");
    rmSync(directory, { recursive: true, force: true });
  });

  async function send(topic, how, input) {
    const stdio = ["pipe", "inherit", "inherit"];
    const publisher = spawn("mosquitto_pub", [...address, "-q", "1", "-t", topic, how], {
      stdio,
    });
    publisher.stdin.end(input);
    const [code] = await once(publisher, "exit");
    if (code !== 0) throw new Error(`mosquitto_pub exited with ${code}.`);
  }

  const broker = {
    url: `mqtt://127.0.0.1:${port}`,
    port,
    guardedPort,
    directory,
    log,
    async start() {
      const from = log.length;
      child = spawn("/usr/sbin/mosquitto", ["-c", file], { stdio: ["ignore", "ignore", "pipe"] });
      createInterface(child.stderr).on("line", (line) => log.push(line));
      await until("Mosquitto", () => {
        if (child.exitCode !== null) throw new Error(`Mosquitto ended:\n${log.join("\n")}`);
        return log.slice(from).some((line) => line.endsWith(" running"));
      });
    },
    /** Lets it save its sessions first. */
    async stop() {
      if (child.kill()) await once(child, "exit");
    },
    /** Waits until someone has subscribed to `filter`. What is published before that is dropped. */
    subscribed: (filter) =>
      until(`a subscriber to ${filter}`, () => log.some((line) => line.endsWith(` 1 ${filter}`))),
    /** Publishes each payload, a line of text or a value as JSON, at QoS 1. */
    async publish(topic, payloads) {
      const texts = payloads.map((it) => (typeof it === "string" ? it : JSON.stringify(it)));
      for (let at = 0; at < texts.length; at += MOST_LINES) {
        await send(topic, "-l", texts.slice(at, at + MOST_LINES).join("\n") + "\n");
      }
    },
    /** Publishes one message of any bytes. */
    publishBytes: (topic, bytes) => send(topic, "-s", bytes),
  };
  await broker.start();
  return broker;
}

/**
 * Stands before a broker until the test `t` ends, and gives its own URL. `refusal` may answer a
 * CONNECT in the broker's place, and `firstAnswer` may change the broker's.
 */
export async function relay(t, broker, { refusal = () => null, firstAnswer = (own) => own }) {
  const server = createServer({ noDelay: true }, (client) => {
    client.on("error", () => {});
    client.once("data", (hello) => {
      if (refusal(hello)) return client.end(refusal(hello));
      const upstream = connect({ port: broker.port, host: "127.0.0.1", noDelay: true });
      upstream.on("error", () => {}).on("close", () => client.destroy());
      client.on("close", () => upstream.destroy());
      upstream.write(hello);
      client.pipe(upstream);
      upstream.once("data", (answer) => {
        client.write(firstAnswer(answer));
        upstream.pipe(client);
      });
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return `mqtt://127.0.0.1:${server.address().port}`;
}

/** Mosquitto speaks both versions, so a relay refuses MQTT 5 as a broker of 3.1.1 does. */
export const onlyOldVersion = (t, broker) =>
  relay(t, broker, {
    refusal: (hello) => hello.includes("MQTT\x05") && Buffer.from([0x20, 2, 0, 1]),
  });

/** A Creel that serves until it is killed, or the test `t` ends. */
export function serve(t, env) {
  const stdio = ["ignore", "ignore", "pipe"];
  const child = spawn(BINARY, ["--http", "--http-port=0"], { env, cwd: env.HOME, stdio });
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => (log += text));
  const kill = async () => child.kill("SIGKILL") && (await once(child, "exit"));
  t.after(kill);
  const says = (text) =>
    until(`"${text}"`, () => log.includes(text)).catch((error) => {
      throw new Error(`${error.message} The log:\n${log}`);
    });
  return { kill, says, log: () => log };
}

/** Reads a SQLite file behind Creel's back. There are no rows before the table is made. */
export function rowsOf(file, query) {
  try {
    using database = new DatabaseSync(file, { readOnly: true, timeout: 5000 });
    return database.prepare(query).all();
  } catch (error) {
    if (/no such table|unable to open/.test(error.message)) return [];
    throw error;
  }
}
