// Debian's PostgreSQL on loopback, in a scratch directory, with passwords and a certificate.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { ROOT, freePort } from "./gateway.js";

const VERSIONS = "/usr/lib/postgresql";

/** It does not run as root. */
function account() {
  const id = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  return process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : {};
}

export async function startPostgres() {
  execFileSync(join(ROOT, "tests/setup/debian.sh"), ["postgresql", "openssl", "bsdutils"]);
  const bin = join(VERSIONS, String(Math.max(...readdirSync(VERSIONS).map(Number))), "bin");
  const [user, port] = [account(), await freePort()];
  const scratch = mkdtempSync(join(tmpdir(), "creel-postgres-"));
  if (user.uid) execFileSync("chown", ["postgres", scratch]);
  const data = join(scratch, "data");
  const run = (program, args) =>
    execFileSync(program, args, { ...user, cwd: scratch, encoding: "utf8", stdio: "pipe" }).trim();
  const control = (...args) =>
    run(join(bin, "pg_ctl"), ["--pgdata", data, "--log", "log", "--wait", ...args]);

  const auth = ["--auth-local=trust", "--auth-host=scram-sha-256", "--username=postgres"];
  run(join(bin, "initdb"), [data, ...auth, "--encoding=UTF8", "--no-locale", "--no-sync"]);
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost";
  const uses = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
  run("openssl", `${request} ${uses} -keyout data/server.key -out data/server.crt`.split(" "));
  appendFileSync(
    join(data, "postgresql.conf"),
    `port = ${port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '${scratch}'\nssl = on\n`,
  );
  control("start");

  /** Runs SQL as the superuser, and gives what it printed. */
  const sql = (database, statement) =>
    run(join(bin, "psql"), [
      "-XAtq",
      "-h",
      scratch,
      "-p",
      port,
      "-U",
      "postgres",
      "-d",
      database,
      "-c",
      statement,
    ]);

  /** The server and each of its processes. */
  function signal(name) {
    const server = readFileSync(join(data, "postmaster.pid"), "utf8").split("\n")[0];
    process.kill(Number(server), name);
    const children = readFileSync(`/proc/${server}/task/${server}/children`, "utf8");
    for (const child of children.match(/\d+/g) ?? []) {
      try {
        process.kill(Number(child), name);
      } catch {
        // It has just ended.
      }
    }
  }

  let isRunning = true;
  const server = {
    port,
    sql,
    certificate: join(data, "server.crt"),
    /** A new database, and an ordinary role of the same name that owns it. */
    database(name) {
      const password = crypto.randomUUID();
      sql("postgres", `CREATE ROLE ${name} LOGIN PASSWORD '${password}'`);
      sql("postgres", `CREATE DATABASE ${name} OWNER ${name}`);
      const url = `postgres://${name}:${password}@127.0.0.1:${port}/${name}`;
      return { url, password, sql: (statement) => sql(name, statement) };
    },
    /** Its sockets stay open, and nothing answers on them. */
    freeze: () => signal("SIGSTOP"),
    thaw: () => signal("SIGCONT"),
    crash() {
      control("stop", "--mode=immediate");
      isRunning = false;
    },
    restart() {
      control("start");
      isRunning = true;
    },
    stop() {
      if (isRunning) {
        server.thaw();
        server.crash();
      }
      rmSync(scratch, { recursive: true, force: true });
    },
  };
  return server;
}
